#include "analyzer/kernels/coverage.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/kernels/host/launched.h"

namespace gpucheck::facts {
namespace {

using ir::Op;
using Atom = Polynomial::Atom;

constexpr std::array<std::string_view, 3> axis_names{"x", "y", "z"};
constexpr std::size_t max_ranges = 24;

/// An index that takes each value from 0 up to a length.
struct Range {
    Polynomial index;
    Polynomial length;
    bool is_test = false;  ///< A test keeps it there, so the address has to be made from it.
};

std::vector<Atom> moving_atoms(const Indices& indices, const Polynomial& value) {
    std::vector<Atom> atoms = atoms_of(value);
    std::erase_if(atoms, [&](Atom atom) { return !indices.varies(Polynomial::of(atom)); });
    return atoms;
}

/// Shows that a store's address counts through a buffer as the digits of a number do: each index moves by the product
/// of the lengths of those inside it.
class Coverage {
public:
    Coverage(const Delivery& delivery, const Site& tensor)
        : kernel_(*delivery.kernel), launched_(kernel_, delivery.launch, delivery.calls), tensor_(tensor) {}

    bool holds(const Access& store, const std::vector<Test>& tests) {
        const Polynomial offset = given(store.offset);
        if (indices().sources(offset).has(Source::Data)) return false;
        ranges_.clear();
        flat_bound_.reset();
        for (const Test& test : tests) {
            if (!add_test(test, offset)) return false;
        }
        for (const Atom atom : moving_atoms(indices(), offset)) add_own_range(atom);
        return ranges_.size() <= max_ranges && counts(offset, store.bytes, {}, std::vector<bool>(ranges_.size()));
    }

private:
    /// The product of the lengths that have been used, and of those among them that are parts of a flat index.
    struct Counted {
        Polynomial all = 1;
        Polynomial flat = 1;
    };

    const Indices& indices() const { return launched_.indices(); }
    Polynomial given(const Polynomial& value) { return launched_.densely(launched_.given(value)); }

    bool is_same_count(const Polynomial& a, const Polynomial& b) {
        return launched_.densely(a) == launched_.densely(b) ||
               (launched_.counts_elements(a, tensor_) && launched_.counts_elements(b, tensor_));
    }

    bool add_test(const Test& test, const Polynomial& offset) {
        const Polynomial index = given(test.left);
        const Polynomial bound = given(test.right);
        if (indices().derived({index, bound}).sources.has(Source::Data)) return false;
        // One thread stores what its block has computed.
        const bool is_leader =
            test.op == Op::Equal && bound == Polynomial(0) && indices().sources(index).has(Source::Thread) &&
            !indices().sources(index).has(Source::Block) == !indices().sources(offset).has(Source::Thread) &&
            std::ranges::none_of(moving_atoms(indices(), index), [&](Atom atom) { return offset.mentions(atom); });
        if (is_leader) return true;
        if (test.op != Op::Less || indices().varies(bound) || !reaches(index, bound)) return false;
        const auto is_same = [&](const Range& range) { return range.index == index && range.length == bound; };
        // A flat index that is taken apart is used through its quotients and remainders.
        const bool is_split =
            std::ranges::none_of(moving_atoms(indices(), index), [&](Atom atom) { return offset.mentions(atom); });
        if (is_split) return std::exchange(flat_bound_, bound).value_or(bound) == bound;
        if (std::ranges::none_of(ranges_, is_same)) ranges_.push_back({index, bound, true});
        return true;
    }

    /// The values that the launch gives one unknown, where there is a limit.
    std::optional<Polynomial> length_of(Atom atom) {
        const Indices::Unknown unknown = indices()[atom];
        if (unknown.form == Form::Lane || unknown.form == Form::Remainder) return given(unknown.right);
        for (std::size_t axis = 0; axis < axis_names.size(); ++axis) {
            if (indices().builtin("threadIdx", axis_names.at(axis)) == Polynomial::of(atom))
                return launched_.densely(launched_.block(axis));
            if (indices().builtin("blockIdx", axis_names.at(axis)) == Polynomial::of(atom))
                return launched_.densely(launched_.grid(axis));
        }
        return std::nullopt;
    }

    bool covers(const Indices::Unknown& blocks, const Polynomial& block, const Polynomial& bound) {
        // Comparing may add unknowns, and so move this one.
        const Polynomial size = blocks.left;
        return launched_.densely(blocks.right) == block && is_same_count(size, bound);
    }

    /// Whether an index starts at 0, leaves no gaps, and gets as far as a bound.
    bool reaches(Polynomial index, const Polynomial& bound) {
        Polynomial span = 1;
        while (index != Polynomial(0)) {
            const std::vector<Atom> atoms = moving_atoms(indices(), index);
            const auto next = std::ranges::find_if(atoms, [&](Atom atom) { return index.stride(atom) == span; });
            if (next == atoms.end()) return false;
            index = index - (Polynomial::of(*next) * span);
            const std::optional<Polynomial> length = length_of(*next);
            // A loop goes on until its test stops it, and a quotient is as large as the grid lets it be.
            if (!length)
                return index == Polynomial(0) &&
                       (indices()[*next].loops != 0 || indices()[*next].form == Form::Quotient);
            const Indices::Unknown* const blocks = indices().only(*length, Form::RoundedUp);
            if (blocks != nullptr && index == Polynomial(0) && covers(*blocks, span, bound)) return true;
            span = span * *length;
        }
        const Indices::Unknown* const rounded = indices().only(span, Form::PowerOfTwo);
        const auto spare = indices().as_launched(span - bound).constant();
        return spare.value_or(-1) >= 0 || (rounded != nullptr && launched_.densely(rounded->left) == bound);
    }

    void add_own_range(Atom atom) {
        if (const std::optional<Polynomial> length = length_of(atom))
            ranges_.push_back({Polynomial::of(atom), *length});
        if (indices()[atom].form != Form::Quotient) return;
        // The outermost part of a flat index.
        const std::vector<Polynomial> shape = launched_.shape(tensor_);
        for (std::int64_t axis = 0; axis < (shape.empty() ? 4 : std::ssize(shape)); ++axis)
            ranges_.push_back({Polynomial::of(atom), launched_.densely(launched_.size(tensor_, axis))});
    }

    bool counts(const Polynomial& rest, std::int64_t bytes, const Counted& done, std::vector<bool> used) {
        if (rest == Polynomial(0)) {
            for (std::size_t at = 0; at < ranges_.size(); ++at) {
                if (ranges_[at].is_test && !used[at]) return false;
            }
            return launched_.counts_elements(done.all, tensor_) &&
                   (!flat_bound_ || is_same_count(*flat_bound_, done.flat));
        }
        for (std::size_t at = 0; at < ranges_.size(); ++at) {
            const Range range = ranges_[at];
            const Polynomial outer = rest - (range.index * done.all * bytes);
            if (used[at] || std::ranges::any_of(moving_atoms(indices(), range.index),
                                                [&](Atom atom) { return outer.mentions(atom); }))
                continue;
            used[at] = true;
            const bool is_part = indices().only(range.index, Form::Quotient) != nullptr ||
                                 indices().only(range.index, Form::Remainder) != nullptr;
            if (counts(outer, bytes, {done.all * range.length, is_part ? done.flat * range.length : done.flat}, used))
                return true;
            used[at] = false;
        }
        return false;
    }

    const Kernel& kernel_;
    Launched launched_;
    Site tensor_;
    std::vector<Range> ranges_;
    std::optional<Polynomial> flat_bound_;  ///< Of a flat index that the address takes apart.
};

/// The tests around a store, without that of an `if` whose two arms both store there.
std::vector<Test> tests_around(const Kernel& kernel, const Access& store, const std::vector<const Access*>& stores) {
    std::vector<Test> tests = kernel.tests_of(store);
    const ir::Node branch = store.node.statement().parent().parent();
    const bool has_twin = std::ranges::any_of(stores, [&](const Access* other) {
        return other->offset == store.offset && other->node.statement().parent().parent() == branch &&
               exclusive(other->node, store.node) && kernel.tests_of(*other).size() <= tests.size();
    });
    if (has_twin && store.mask.empty())
        std::erase_if(tests, [&](const Test& test) { return branch.condition().contains(test.node); });
    return tests;
}

/// Whether a position is multiplied by a size, other than that of a block.
bool has_rows(const Kernel& kernel, const Access& access) {
    const Indices& indices = kernel.indices;
    const std::vector<Atom> atoms = atoms_of(access.offset);
    const auto is_length = [&](Atom size) {
        const auto is_its_lane = [&](Atom lane) {
            return indices[lane].form == Form::Lane && indices[lane].right.mentions(size);
        };
        return indices[size].is_size && indices[size].name && !indices.varies(Polynomial::of(size)) &&
               std::ranges::none_of(atoms, is_its_lane);
    };
    return std::ranges::any_of(access.offset.terms(), [&](const auto& term) {
        return indices.varies(term_of(term.first, 1)) && std::ranges::any_of(term.first, is_length);
    });
}

/// Whether an index is only a part of another address, as a column is.
bool is_part_of_address(const Kernel& kernel, const Access& access) {
    const std::vector<Atom> own = moving_atoms(kernel.indices, kernel.indices.unmoved(access.offset));
    const auto is_piece = [&](Atom atom) {
        return kernel.indices[atom].form == Form::Quotient || kernel.indices[atom].form == Form::Remainder ||
               kernel.indices[atom].sources.has(Source::Data);
    };
    return std::ranges::all_of(own, is_piece) || std::ranges::any_of(kernel.accesses, [&](const Access& other) {
               const std::vector<Atom> all = moving_atoms(kernel.indices, kernel.indices.unmoved(other.offset));
               return kernel.is_global(other) && all.size() > own.size() && std::ranges::includes(all, own);
           });
}

/// Whether an index runs through the elements of a tensor of any rank, and not along one axis.
bool runs_through_elements(const Delivery& delivery, const Access& access) {
    const Kernel& kernel = *delivery.kernel;
    Launched launched(kernel, delivery.launch, delivery.calls);
    std::vector<Polynomial> bounds{launched.grid(0)};
    for (const Test& test : kernel.tests_of(access)) {
        if (test.op == Op::Less) bounds.push_back(launched.given(test.right));
    }
    const Indices& indices = launched.indices();
    for (std::size_t at = 0; at < bounds.size() && at < max_ranges; ++at) {
        const Polynomial bound = bounds[at];
        for (const auto& [factors, coefficient] : bound.terms()) {
            const auto is_of = [&](Form form) {
                return std::ranges::count_if(factors, [&](Atom atom) { return indices[atom].form == form; });
            };
            if (is_of(Form::Elements) > 0 || is_of(Form::Extent) > 1) return true;
            for (const Atom atom : factors) bounds.push_back(indices[atom].left);
        }
    }
    return false;
}

}  // namespace

bool overwrites(const Delivery& delivery, const Site& tensor) {
    if (delivery.kernel == nullptr || !delivery.is_whole || !delivery.kernel->keeps_in_sight(delivery.parameter))
        return false;
    const Kernel& kernel = *delivery.kernel;
    const std::vector<const Access*> stores = kernel.accesses_through(delivery.parameter);
    const auto only_stores = [](const Access* access) {
        const ir::Node assignment = access->node.statement();
        const bool updates = assignment.is(ir::Kind::Assign) && assignment.op() != Op::None;
        return access->writes && !access->is_atomic && !access->is_bounded && !updates;
    };
    if (stores.empty() || !std::ranges::all_of(stores, only_stores)) return false;
    Coverage coverage(delivery, tensor);
    return std::ranges::any_of(
        stores, [&](const Access* store) { return coverage.holds(*store, tests_around(kernel, *store, stores)); });
}

Indexing indexing_of(const Delivery& delivery) {
    Indexing found = Indexing::Unseen;
    if (delivery.kernel == nullptr) return found;
    const Kernel& kernel = *delivery.kernel;
    for (const Access* const access : kernel.accesses_through(delivery.parameter)) {
        if (has_rows(kernel, *access)) return Indexing::RowMajor;
        if (found == Indexing::Flat) continue;
        found = !is_part_of_address(kernel, *access) && runs_through_elements(delivery, *access) ? Indexing::Flat
                                                                                                 : Indexing::Vector;
    }
    return found;
}

}  // namespace gpucheck::facts
