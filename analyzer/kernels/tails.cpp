#include "analyzer/kernels/tails.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "analyzer/kernels/sums.h"
#include "analyzer/kernels/triton.h"

namespace gpucheck::facts {
namespace {

using ir::Kind;
using ir::Node;
using ir::Op;
using Atom = Polynomial::Atom;

/// Whether the other arm of a branch does the same with a mask, so that the branch is the test for whole blocks.
bool has_masked_twin(Node access) {
    for (Node above = access.parent(); above && !above.is(Kind::Function); above = above.parent()) {
        if (!above.is(Kind::If) && !above.is(Kind::Conditional)) continue;
        const Node other = above.body().contains(access) ? above.otherwise() : above.body();
        if (std::ranges::any_of(other.subtree(), [&](Node node) {
                return node.callee().name() == access.callee().name() &&
                       node.arguments().size() > access.arguments().size();
            }))
            return true;
    }
    return false;
}

bool is_rounded(const Indices& indices, const Polynomial& size, int depth = 0) {
    return depth < 4 && std::ranges::any_of(
                            atoms_of(size),
                            [&](Atom atom) {
                                const Form form = indices[atom].form;
                                return form == Form::RoundedUp || form == Form::PowerOfTwo || form == Form::Remainder ||
                                       form == Form::Quotient || is_rounded(indices, indices[atom].left, depth + 1);
                            });
}

class Finder {
public:
    Finder(const Kernel& kernel, Launched& launched) : kernel_(kernel), launched_(launched) {}

    /// `address` is the access's offset, or an index that it is divided down from.
    std::optional<Tail> tail_of(const Access& access, const Polynomial& address, Atom lane) {
        address_ = address;
        const Indices& indices = kernel_.indices;
        Tail tail{.access = &access, .lane = lane, .index = Polynomial::of(lane)};
        bool is_masked = false;
        std::uint64_t moving = 0;
        for (const Test& test : access.mask) {
            const Indices::Unknown tested = indices.derived({test.left, test.right});
            // A mask with axes of its own is not understood.
            if ((tested.lanes & ~indices.lanes(access.offset)) != 0) return std::nullopt;
            if ((tested.lanes & indices[lane].lanes) == 0) continue;
            is_masked = true;
            moving |= tested.loops;
            if (test.op == Op::Less && test.left == tail.index) tail.stale = &test;
        }
        if (is_masked && tail.stale == nullptr) return std::nullopt;
        const Polynomial& length = indices[lane].right;
        const Polynomial block = address.stride(lane).value_or(0) * length;
        if (block == Polynomial(0)) return std::nullopt;
        const bool is_open = is_masked ? by_loop(tail, block) && (moving & tail.loop->bit) == 0 &&
                                             launched_.given(tail.stale->right) == tail.size
                                       : by_loop(tail, block) || by_grid(tail, block) || by_length(tail);
        return is_open && !fits(tail.size, length) && !is_padded(access) && !has_masked_twin(access.node)
                   ? std::optional(std::move(tail))
                   : std::nullopt;
    }

private:
    bool is_same(const Polynomial& a, const Polynomial& b) {
        return a == b || launched_.indices().as_launched(launched_.given(a - b)) == Polynomial(0);
    }

    bool by_loop(Tail& tail, const Polynomial& block) {
        const Polynomial length = kernel_.indices[tail.lane].right;
        for (const DeviceLoop* const loop : loops_in(kernel_, tail.access->loops)) {
            const Polynomial moves = address_.stride(atoms_of(loop->pass).front()).value_or(0);
            if (!loop->stop || !loop->step || loop->start != Polynomial(0) || !is_same(moves, block)) continue;
            const Polynomial stop = launched_.given(*loop->stop);
            const Indices::Unknown* const blocks = launched_.indices().only(stop, Form::RoundedUp);
            const bool counts_blocks = loop->step == Polynomial(1) && blocks != nullptr;
            const Polynomial size = counts_blocks ? blocks->left : stop;
            const Polynomial each = counts_blocks ? blocks->right : *loop->step;
            // An end that is computed may well be a multiple.
            if (!is_same(each, length) || size.terms().size() != 1 || launched_.indices().varies(size)) continue;
            tail.size = size;
            tail.index = tail.index + (loop->pass * length);
            tail.loop = loop;
            // One pass is then all that there is.
            return launched_.indices().only(launched_.given(length), Form::PowerOfTwo) == nullptr ||
                   tail.stale == nullptr;
        }
        return false;
    }

    bool by_grid(Tail& tail, const Polynomial& block) {
        const Polynomial length = kernel_.indices[tail.lane].right;
        for (const Atom program : atoms_of(address_)) {
            if (kernel_.indices[program].sources != Sources(Source::Block) ||
                !is_same(address_.stride(program).value_or(0), block))
                continue;
            std::vector<Polynomial> sizes = rounded_sizes(program, length);
            if (sizes.empty() || std::ranges::any_of(sizes, [&](const Polynomial& size) { return fits(size, length); }))
                return false;
            tail.size = std::move(sizes[0]);
            tail.index = tail.index + (Polynomial::of(program) * length);
            return true;
        }
        return false;
    }

    /// The sizes that the grid divides into blocks of a length, along the axis of a program's number.
    std::vector<Polynomial> rounded_sizes(Atom program, const Polynomial& length) {
        std::vector<Polynomial> sizes;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const auto own = kernel_.indices.builtin("blockIdx", std::string_view("xyz").substr(axis, 1));
            if (!comes_from(program, own.value_or(0))) continue;
            for (const Atom atom : atoms_of(launched_.grid(axis))) {
                const Indices::Unknown count = launched_.indices()[atom];
                if (count.form == Form::RoundedUp && is_same(count.right, length)) sizes.push_back(count.left);
            }
        }
        return sizes;
    }

    /// Whether a number is a program's, or a part of it.
    bool comes_from(Atom number, const Polynomial& program) const {
        const Indices::Unknown& unknown = kernel_.indices[number];
        if (unknown.form != Form::Quotient && unknown.form != Form::Remainder) return program == Polynomial::of(number);
        return std::ranges::any_of(atoms_of(unknown.left), [&](Atom part) { return comes_from(part, program); });
    }

    bool by_length(Tail& tail) {
        const Polynomial length = launched_.given(kernel_.indices[tail.lane].right);
        const Indices::Unknown* const rounded = launched_.indices().only(length, Form::PowerOfTwo);
        if (rounded != nullptr) tail.size = rounded->left;
        return rounded != nullptr;
    }

    /// Whether a size is known, or tested, to be a whole number of blocks.
    bool fits(const Polynomial& size, const Polynomial& length) {
        const Polynomial block = launched_.given(length);
        const Indices& indices = launched_.indices();
        const std::vector<Atom> block_atoms = atoms_of(block);
        if (size == block || is_rounded(indices, size) || (block_atoms.size() == 1 && size.mentions(block_atoms[0])))
            return true;
        std::vector<std::optional<std::int64_t>> lengths{indices.as_launched(block).constant()};
        if (const Indices::Unknown* const tuned = indices.only(block, Form::Plain);
            tuned != nullptr && tuned->parameter)
            lengths = tuned_values(*kernel_.facts, tuned->parameter);
        const Polynomial known = indices.as_launched(size);
        const auto divides = [&](const std::optional<std::int64_t>& one) {
            const std::int64_t factor = known.terms().size() == 1 ? known.terms().begin()->second : 1;
            return one ? *one > 0 && factor % *one == 0
                       : known.constant() && std::has_single_bit(static_cast<std::uint64_t>(factor));
        };
        return (!lengths.empty() && std::ranges::all_of(lengths, divides)) || launched_.tests_remainder_of(size);
    }

    bool is_padded(const Access& access) {
        const Node argument = argument_for(launched_.launch(), kernel_.arrays[access.array].declaration);
        if (!argument) return true;
        const Site tensor{launched_.launch().site.facts, argument};
        const std::vector<Polynomial> shape = launched_.shape(tensor);
        const auto pads = [&](Node definition) { return definition.parent().value().callee().name() == "pad"; };
        return launched_.source_of(tensor).node.callee().name() == "pad" ||
               std::ranges::any_of(tensor.facts->definitions(argument), pads) ||
               std::ranges::any_of(shape,
                                   [&](const Polynomial& size) { return is_rounded(launched_.indices(), size); });
    }

    const Kernel& kernel_;
    Launched& launched_;
    Polynomial address_;
};

}  // namespace

std::vector<Tail> open_tails(const Kernel& kernel, Launched& launched) {
    std::vector<Tail> tails;
    Finder finder(kernel, launched);
    for (const Access& access : kernel.accesses) {
        std::vector<Polynomial> addresses(access.is_bounded ? 0 : 1, access.offset);
        for (std::size_t at = 0; at < addresses.size(); ++at) {
            const Polynomial address = addresses[at];
            for (const Atom atom : atoms_of(address)) {
                const Indices::Unknown& unknown = kernel.indices[atom];
                // The outermost part of a flat index grows beyond the data too, unlike a remainder.
                const bool is_outermost =
                    unknown.form == Form::Quotient && kernel.indices.lanes(access.offset) == 1 && at == 0;
                if (is_outermost && unknown.lanes != 0 && addresses.size() == 1) addresses.push_back(unknown.left);
                if (unknown.form != Form::Lane || (at > 0 && access.offset.mentions(atom))) continue;
                if (std::optional<Tail> tail = finder.tail_of(access, address, atom)) tails.push_back(std::move(*tail));
            }
        }
    }
    return tails;
}

}  // namespace gpucheck::facts
