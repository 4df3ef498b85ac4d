#include "analyzer/kernels/sums.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <tuple>
#include <utility>

namespace gpucheck::facts {
namespace {

using Atom = Polynomial::Atom;

/// A product this short is cheaper than a call to a library.
constexpr std::int64_t shortest_product = 16;
constexpr std::int64_t few_channels = 4;
constexpr std::size_t fewest_taps = 3;
constexpr int max_depth = 4;

/// Two addresses, and the axes that are summed along them.
class Pair {
public:
    Pair(const Kernel& kernel, const Access& one, const Access& other, std::uint64_t loops, bool is_reduced)
        : kernel_(kernel),
          indices_(kernel.indices),
          access_(one),
          one_(indices_.unmoved(one.offset)),
          other_(indices_.unmoved(other.offset)),
          loops_(loops) {
        for (const Atom atom : atoms_of(one_)) {
            const bool is_shared_lane = is_reduced && indices_[atom].form == Form::Lane && other_.mentions(atom);
            if ((indices_[atom].loops & loops) != 0 || is_shared_lane) summed_.push_back(atom);
        }
    }

    bool is_indexed_by_data() const { return indices_.derived({one_, other_}).sources.has(Source::Data); }

    /// Whether the first follows a part of the thread's position that says nothing about the second.
    bool has_own_axis(Sources among, bool counts_loops = false) const {
        return std::ranges::any_of(atoms_of(one_), [&](Atom atom) {
            const Indices::Unknown& unknown = indices_[atom];
            const bool is_position = unknown.sources.has(among) || (counts_loops && (unknown.loops & ~loops_) != 0);
            return is_position && !follows_from(atom, other_, 0);
        });
    }

    /// Whether all that is summed is one axis of both, though it may be cut into tiles.
    bool runs_along_one_axis() const {
        const auto strides = [&](Atom atom) {
            return std::pair(one_.stride(atom).value_or(0), other_.stride(atom).value_or(0));
        };
        return !summed_.empty() && std::ranges::all_of(summed_, [&](Atom atom) {
            const auto [first, second] = strides(atom);
            const auto [first_base, second_base] = strides(summed_[0]);
            return second != Polynomial(0) && first * second_base == second * first_base;
        });
    }

    /// Whether the first is an image that a window slides over, and several axes are summed.
    bool slides() const {
        return summed_.size() > 1 && std::ranges::any_of(summed_, [&](Atom atom) { return is_tap(atom); });
    }

    /// Whether the first takes one plane for each group of the second's, as a depthwise filter with a multiplier does.
    bool takes_one_plane() const {
        return std::ranges::any_of(atoms_of(one_), [&](Atom atom) {
            const bool is_group = indices_[atom].form == Form::Quotient && indices_.varies(Polynomial::of(atom)) &&
                                  (indices_[atom].loops & loops_) == 0 && !other_.mentions(atom) &&
                                  follows_from(atom, other_, 0);
            return is_group && std::ranges::none_of(summed_, [&](Atom axis) {
                       return one_.stride(axis).value_or(0) * length_of(axis) == one_.stride(atom);
                   });
        });
    }

    /// The number of channels, if it is known. Their count lays out the image, and they are outermost in the filter.
    std::optional<std::int64_t> channels() const {
        const auto weight = [&](Atom atom) {
            const Polynomial length = length_of(atom);
            const Polynomial stride = other_.stride(atom).value_or(0);
            const bool lays_out = std::ranges::any_of(atoms_of(length), [&](Atom size) { return one_.mentions(size); });
            const auto& terms = stride.terms();
            return terms.empty() ? std::tuple(lays_out, std::size_t{0}, std::int64_t{0})
                                 : std::tuple(lays_out, terms.begin()->first.size(), terms.begin()->second);
        };
        return indices_.as_launched(length_of(std::ranges::max(summed_, {}, weight))).constant();
    }

private:
    bool follows_from(Atom atom, const Polynomial& address, int depth) const {
        if (address.mentions(atom) || !indices_.varies(Polynomial::of(atom))) return true;
        const Indices::Unknown& unknown = indices_[atom];
        return (unknown.form == Form::Quotient || unknown.form == Form::Remainder) && depth < max_depth &&
               std::ranges::all_of(
                   atoms_of(indices_.unmoved(unknown.left)),
                   [&](Atom part) { return follows_from(part, address, depth + 1); });
    }

    /// How many values a summed unknown takes. Itself, if that cannot be seen.
    Polynomial length_of(Atom atom) const {
        if (indices_[atom].form == Form::Lane || indices_[atom].form == Form::Remainder) return indices_[atom].right;
        const auto loop = std::ranges::find(kernel_.loops, Polynomial::of(atom), &DeviceLoop::pass);
        const bool is_counted = loop != kernel_.loops.end() && loop->start && loop->stop;
        return is_counted ? *loop->stop - *loop->start : Polynomial::of(atom);
    }

    bool is_position(Atom atom) const {
        return indices_[atom].sources.has({Source::Thread, Source::Block}) || (indices_[atom].loops & ~loops_) != 0;
    }

    bool is_tap(Atom tap) const {
        if (indices_[tap].form != Form::Lane && is_position(tap)) return true;
        const auto pads = [&](const Test& test) {
            const Polynomial index = indices_.unmoved(test.left - test.right);
            return index.mentions(tap) && std::ranges::any_of(atoms_of(index), [&](Atom atom) {
                       return std::ranges::count(summed_, atom) == 0 && is_position(atom);
                   });
        };
        return std::ranges::any_of(kernel_.tests_of(access_), pads) ||
               std::ranges::any_of(atoms_of(one_), [&](Atom atom) {
                   return std::ranges::count(summed_, atom) == 0 && is_position(atom) && !other_.mentions(atom) &&
                          overlaps(atom, tap);
               });
    }

    /// Whether a position and a tap move along the same axis, but for a stride and a dilation.
    bool overlaps(Atom position, Atom tap) const {
        const Polynomial far = one_.stride(position).value_or(0);
        const Polynomial near = one_.stride(tap).value_or(0);
        if (far == near) return true;
        if (far.terms().size() != 1 || near.terms().size() != 1 || far == near * length_of(tap)) return false;
        const auto& [far_factors, far_coefficient] = *far.terms().begin();
        const auto& [near_factors, near_coefficient] = *near.terms().begin();
        Polynomial::Monomial shared;
        std::ranges::set_intersection(far_factors, near_factors, std::back_inserter(shared));
        return far_factors.size() <= shared.size() + 1 && near_factors.size() <= shared.size() + 1 &&
               far_coefficient / few_channels <= std::max(near_coefficient, -near_coefficient);
    }

    const Kernel& kernel_;
    const Indices& indices_;
    const Access& access_;
    Polynomial one_;
    Polynomial other_;
    std::uint64_t loops_;
    std::vector<Atom> summed_;
};

bool is_short(const Kernel& kernel, const std::vector<const DeviceLoop*>& loops) {
    std::int64_t passes = 1;
    for (const DeviceLoop* const loop : loops)
        passes *= std::clamp<std::int64_t>(
            kernel.passes(*loop).value_or(loop->is_unrolled ? few_channels : shortest_product), 0, shortest_product);
    return passes < shortest_product;
}

/// Whether the loops look at the sum before it is finished, as a recurrence does.
bool is_read_on_the_way(const Kernel& kernel, const Sum& sum, ir::Node loop) {
    const ir::Node target = sum.node.target();
    return target.is(ir::Kind::Name) && std::ranges::any_of(loop.body().subtree(), [&](ir::Node node) {
               const auto adds_to_it = [&](const Sum& one) {
                   return one.node.contains(node) && ir::same_code(one.node.target(), target);
               };
               return node.is(ir::Kind::Name) && node.name() == target.name() &&
                      std::ranges::none_of(kernel.sums, adds_to_it);
           });
}

/// One operand comes from a tile, and each block reads the other from global memory for a row of its own.
bool is_half_tiled(const Kernel& kernel, const Sum& sum, const Access& tile, const Access& direct,
                   const DeviceLoop& inner) {
    const DeviceArray& array = kernel.arrays[tile.array];
    if (array.space != Space::Shared || !array.copied_from || !kernel.is_global(direct)) return false;
    const Access& source = kernel.accesses[*array.copied_from];
    const Pair along(kernel, direct, tile, inner.bit, false);
    const Pair across(kernel, direct, source, sum.loops, false);
    return kernel.is_global(source) && along.runs_along_one_axis() && !across.is_indexed_by_data() &&
           across.has_own_axis({Source::Thread, Source::Block}) &&
           Pair(kernel, source, direct, sum.loops, false).has_own_axis(Source::Block) &&
           Pair(kernel, direct, direct, sum.loops & ~inner.bit, false).runs_along_one_axis() ==
               (sum.loops != inner.bit) &&
           (kernel.indices.loops(tile.offset) & sum.loops) == inner.bit;
}

/// Whether a loop over channels has its taps written out: several loads of each operand go into one sum, and they do
/// not lie along the loop's own axis, as those of an unrolled product do.
bool has_written_taps(const Kernel& kernel, const Sum& sum) {
    const std::vector<const DeviceLoop*> loops = loops_in(kernel, sum.loops);
    const auto is_another_sum = [&](const Sum& other) {
        return other.loops == sum.loops && !ir::same_code(other.node.target(), sum.node.target());
    };
    if (loops.size() != 1 || std::ranges::any_of(kernel.sums, is_another_sum)) return false;
    const Atom pass = atoms_of(loops[0]->pass).front();
    std::array<Polynomial, 2> spans;
    std::array<Polynomial, 2> strides;
    for (std::size_t side = 0; side < 2; ++side) {
        const Access& own = kernel.accesses[side == 0 ? sum.product.left : sum.product.right];
        std::vector<Polynomial> offsets;
        for (const Access& other : kernel.accesses) {
            if (other.array == own.array && other.loops == own.loops &&
                !kernel.indices.varies(other.offset - own.offset) && std::ranges::count(offsets, other.offset) == 0)
                offsets.push_back(other.offset);
        }
        if (offsets.size() < fewest_taps) return false;
        spans.at(side) = offsets.back() - offsets.front();
        strides.at(side) = own.offset.stride(pass).value_or(0);
    }
    return spans[0] * strides[1] != spans[1] * strides[0];
}

bool convolves(const Kernel& kernel, const Access& image, const Access& filter, std::uint64_t loops, bool is_reduced) {
    const Pair pair(kernel, image, filter, loops, is_reduced);
    const Sources position{Source::Thread, Source::Block};
    // A weight belongs to one tap of one channel.
    const bool weighs_each = (kernel.indices.loops(image.offset) & loops & ~kernel.indices.loops(filter.offset)) == 0;
    return weighs_each && !pair.is_indexed_by_data() && !pair.runs_along_one_axis() && pair.slides() &&
           pair.has_own_axis(position, true) &&
           Pair(kernel, filter, image, loops, is_reduced).has_own_axis(position, true);
}

bool is_cheap(const Kernel& kernel, const Access& image, const Access& filter, std::uint64_t loops, bool is_reduced) {
    const Pair pair(kernel, image, filter, loops, is_reduced);
    return pair.takes_one_plane() || pair.channels().value_or(few_channels + 1) <= few_channels;
}

}  // namespace

std::vector<const DeviceLoop*> loops_in(const Kernel& kernel, std::uint64_t bits) {
    std::vector<const DeviceLoop*> found;
    for (const DeviceLoop& loop : kernel.loops) {
        if ((loop.bit & bits) != 0) found.push_back(&loop);
    }
    return found;
}

bool is_matrix_product(const Kernel& kernel, const Sum& sum) {
    const std::vector<const DeviceLoop*> loops = loops_in(kernel, sum.loops);
    if (loops.empty() || is_short(kernel, loops) || has_written_taps(kernel, sum) ||
        is_read_on_the_way(kernel, sum, loops.front()->node))
        return false;
    // Threads that share a sum, or that each keep several, are already a step beyond.
    const DeviceLoop& inner = *loops.back();
    const bool is_whole = inner.start && inner.step && (inner.step->constant() || kernel.is_triton) &&
                          kernel.indices.sources(*inner.start).empty();
    if (!is_whole || (sum.target && !kernel.is_global(kernel.accesses[*sum.target]))) return false;
    const Access& a = kernel.accesses[sum.product.left];
    const Access& b = kernel.accesses[sum.product.right];
    if (!kernel.is_global(a) || !kernel.is_global(b))
        return loops.size() <= 2 &&
               (is_half_tiled(kernel, sum, a, b, inner) || is_half_tiled(kernel, sum, b, a, inner));
    const Pair pair(kernel, a, b, sum.loops, sum.product.is_reduced);
    const Pair reversed(kernel, b, a, sum.loops, sum.product.is_reduced);
    const Sources position{Source::Thread, Source::Block};
    return (kernel.indices.loops(a.offset) & inner.bit) != 0 && !pair.is_indexed_by_data() &&
           pair.runs_along_one_axis() && reversed.runs_along_one_axis() && pair.has_own_axis(position) &&
           reversed.has_own_axis(position);
}

std::vector<const DeviceLoop*> convolution_loops(const Kernel& kernel, const Sum& sum) {
    const Access* image = &kernel.accesses[sum.product.left];
    const Access* filter = &kernel.accesses[sum.product.right];
    if (!kernel.is_global(*image) || !kernel.is_global(*filter)) return {};
    // The filter is the one that follows fewer parts of the position.
    const auto positions = [&](const Access* access) {
        return std::ranges::count_if(atoms_of(access->offset),
                                     [&](Atom atom) { return !kernel.indices[atom].sources.empty(); });
    };
    if (positions(image) < positions(filter)) std::swap(image, filter);
    std::uint64_t loops = sum.loops;
    if (has_written_taps(kernel, sum)) {
        const Pair pair(kernel, *image, *filter, loops, false);
        const Sources position{Source::Thread, Source::Block};
        const bool is_dense = !pair.is_indexed_by_data() && pair.has_own_axis(position, true) &&
                              Pair(kernel, *filter, *image, loops, false).has_own_axis(position, true);
        const std::vector<const DeviceLoop*> channels = loops_in(kernel, loops);
        const bool is_few =
            pair.takes_one_plane() || kernel.passes(*channels[0]).value_or(few_channels + 1) <= few_channels;
        return is_dense && !is_few ? channels : std::vector<const DeviceLoop*>();
    }
    // A transposed convolution may add each input to the outputs that it reaches.
    if (sum.target && kernel.accesses[*sum.target].is_atomic) {
        if (kernel.indices.loops(image->offset) > kernel.indices.loops(filter->offset)) std::swap(image, filter);
        image = &kernel.accesses[*sum.target];
        loops = kernel.indices.loops(image->offset) & kernel.indices.loops(filter->offset);
    }
    for (int order = 0; order < 2; ++order, std::swap(image, filter)) {
        if (!convolves(kernel, *image, *filter, loops, sum.product.is_reduced)) continue;
        if (is_cheap(kernel, *image, *filter, loops, sum.product.is_reduced)) return {};
        return loops_in(kernel, loops & kernel.indices.derived({image->offset, filter->offset}).loops);
    }
    return {};
}

}  // namespace gpucheck::facts
