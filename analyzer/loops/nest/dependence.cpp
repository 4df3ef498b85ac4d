#include "analyzer/loops/nest/dependence.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/loops/nest/memory.h"

namespace gpucheck::nest {

using ir::Op;

namespace {

/// A read of a tensor, in the loops that repeat it. With no subscripts it reads everything.
struct Use {
    Access access;
    AxisSet axes = 0;
};

void collect_uses(Ref expr, AxisSet axes, std::set<std::pair<Ref, AxisSet>>& seen, std::vector<Use>& uses) {
    if (!seen.insert({expr, axes}).second || expr->is(Form::Size)) return;
    if (expr->is(Form::Attribute) && expr->type.sort == Sort::Other) return;
    const Access access = access_of(expr);
    if (access.base->is(Form::Outside)) {
        uses.push_back({access, axes});
        for (const Ref subscript : access.subscripts) collect_uses(subscript, axes, seen, uses);
        return;
    }
    if (expr->is(Form::Helper)) return collect_uses(expr->parts[0], axes, seen, uses);
    for (std::size_t at = 0; at < expr->parts.size(); ++at) {
        const AxisSet repeated = at == 0 ? axes & ~expr->folded : axes | expr->folded;
        collect_uses(expr->parts[at], repeated, seen, uses);
    }
}

std::vector<Use> uses_in(const Refs& roots, AxisSet axes) {
    std::set<std::pair<Ref, AxisSet>> seen;
    std::vector<Use> uses;
    for (const Ref root : roots) collect_uses(root, axes, seen, uses);
    return uses;
}

/// A subscript as a polynomial, if the counters appear in it as such and not inside anything else.
std::optional<Polynomial> affine(Nest& nest, Ref subscript) {
    if (subscript->type.sort == Sort::Other || subscript->type.sort == Sort::List) return std::nullopt;
    Polynomial rest = nest.pool.polynomial(subscript);
    for (const int axis : members(subscript->axes)) rest = rest.substitute(nest.pool.index(axis)->id, 0);
    const bool hides_counter = contains(subscript, [&](Ref part) {
        return part->varies() && !part->is(Form::Index) && nest.pool.polynomial(part) == Polynomial::of(part->id);
    });
    return hides_counter ? std::nullopt : std::optional(nest.pool.canonical(subscript));
}

bool is_positional(Ref subscript) { return !subscript->is_none() && !subscript->is(Form::Constant, Op::Ellipsis); }

/// The axes that are told by the subscripts in which two accesses agree.
AxisSet agreed_axes(Nest& nest, const Access& a, const Access& b, AxisSet common) {
    Access shared{a.base, {}};
    for (std::size_t at = 0; at < std::min(a.subscripts.size(), b.subscripts.size()); ++at) {
        const Ref own = a.subscripts[at];
        if (!is_positional(own) || !is_positional(b.subscripts[at])) {
            if (own != b.subscripts[at] || a.subscripts.size() != b.subscripts.size()) break;
        } else if ((own->axes & ~common) == 0 && nest.pool.canonical(own) == nest.pool.canonical(b.subscripts[at])) {
            shared.subscripts.push_back(own);
        }
    }
    return determined_axes(nest, shared, common);
}

/// `2 * i` and `2 * i + 1`, or `i` and `i + 1` where `i` goes up in twos.
bool interleave(Nest& nest, Ref a, Ref b) {
    const std::vector<int> axes = members(a->axes);
    const auto distance = (nest.pool.polynomial(a) - nest.pool.polynomial(b)).constant();
    const auto is_nonnegative = [&](Ref subscript) {
        const auto least = bound_of(nest, subscript, false);
        return least && nest.surroundings->is_nonnegative(*least);
    };
    if (axes.size() != 1 || !distance || !is_nonnegative(a) || !is_nonnegative(b)) return false;
    const std::int64_t stride =
        nest.pool.polynomial(a).stride(nest.pool.index(axes[0])->id).value_or(0).constant().value_or(0);
    return stride > 0 && *distance % (stride * nest.axis(axes[0]).step) != 0;
}

/// Whether, in some position, all of one access's subscripts lie below the other's.
bool are_apart(Nest& nest, const Access& a, const Access& b) {
    const auto is_below = [&](Ref low, Ref high) {
        const auto least = bound_of(nest, low, false);
        const auto greatest = bound_of(nest, low, true);
        const auto next = bound_of(nest, high, false);
        return least && greatest && next && nest.surroundings->is_nonnegative(*least) &&
               nest.surroundings->is_nonnegative(*next - *greatest - 1);
    };
    for (std::size_t at = 0; at < std::min(a.subscripts.size(), b.subscripts.size()); ++at) {
        const Ref x = a.subscripts[at];
        const Ref y = b.subscripts[at];
        if (!is_positional(x) || !is_positional(y)) return false;
        if (is_whole(x->type.sort) && is_whole(y->type.sort) &&
            (is_below(x, y) || is_below(y, x) || interleave(nest, x, y)))
            return true;
    }
    return false;
}

/// `d[i, j]` and `d[j, i]` in a triangle meet only on the diagonal, within one pass.
bool are_mirrored(Nest& nest, const Store& store, const Access& other, AxisSet common) {
    const Refs own = access_of(store.target).subscripts;
    if (own.size() != 2 || other.subscripts != Refs{own[1], own[0]} || !own[0]->is(Form::Index) ||
        !own[1]->is(Form::Index))
        return false;
    if ((own[0]->axes | own[1]->axes) != common) return false;
    const auto counts_up = [&](Ref counter) {
        return nest.surroundings->is_nonnegative(nest.pool.canonical(nest.axis(counter->number).start));
    };
    const Ref inner = own[0]->number > own[1]->number ? own[0] : own[1];
    const Ref guard = nest.axis(inner->number).is_widened && !store.guards.empty() ? store.guards[0] : nullptr;
    if (guard == nullptr || !guard->is(Form::Binary) || guard->parts[0] != inner || !counts_up(own[0]) ||
        !counts_up(own[1]))
        return false;
    const auto offset =
        (nest.pool.polynomial(guard->parts[1]) - nest.pool.polynomial(inner == own[0] ? own[1] : own[0])).constant();
    return offset && ((guard->op == Op::GreaterEqual && *offset >= 0) || (guard->op == Op::Less && *offset <= 1));
}

bool is_independent(Nest& nest, const Store& store, const Use& use) {
    const Access written = access_of(store.target);
    const AxisSet common = store.axes & use.axes;
    return written.base != use.access.base || agreed_axes(nest, written, use.access, common) == common ||
           are_apart(nest, written, use.access);
}

/// `x[i] = f(x[i + 1])` reads only what later passes write.
bool reads_ahead(Nest& nest, const Store& store, const Use& use) {
    const Access written = access_of(store.target);
    const std::vector<int> axes = members(store.axes);
    if (axes.size() != 1 || use.axes != store.axes || written.subscripts.size() != 1 ||
        use.access.subscripts.size() != 1)
        return false;
    const Ref own = written.subscripts[0];
    const Ref other = use.access.subscripts[0];
    const auto distance = (nest.pool.polynomial(other) - nest.pool.polynomial(own)).constant();
    const auto is_nonnegative = [&](Ref subscript) {
        const auto least = bound_of(nest, subscript, false);
        return least && nest.surroundings->is_nonnegative(*least);
    };
    return distance && nest.pool.polynomial(own).stride(nest.pool.index(axes[0])->id) == Polynomial(1) &&
           (*distance > 0) != nest.axis(axes[0]).reversed && is_nonnegative(own) && is_nonnegative(other) &&
           store.op == Op::None && !has_other_store(nest, store, 0);
}

bool adds(const Store& store) { return store.op == Op::Add || store.op == Op::Subtract; }

Refs reads_of(const Store& store) {
    Refs read = access_of(store.target).subscripts;
    read.push_back(store.value);
    read.insert(read.end(), store.guards.begin(), store.guards.end());
    return read;
}

bool conflicts(Nest& nest, const Store& store, const Store& other) {
    const Use written{access_of(other.target), other.axes};
    const bool set_alike = store.op == Op::None && other.op == Op::None && store.value == other.value &&
                           !store.value->varies() && is_number(store.value->type.sort);
    const bool commute = &store == &other || (adds(store) && adds(other)) || set_alike;
    if (!commute && !is_independent(nest, store, written) &&
        !are_mirrored(nest, store, written.access, store.axes & other.axes))
        return true;
    return std::ranges::any_of(uses_in(reads_of(other), other.axes), [&](const Use& use) {
        if (is_independent(nest, store, use) || (&store == &other && reads_ahead(nest, store, use))) return false;
        // `d[j, i] = d[i, j]` reads what the same pass wrote.
        return !are_mirrored(nest, store, use.access, store.axes & use.axes);
    });
}

/// A subscript that goes from below zero to above it may come to an element twice.
bool rules_out_wrapping(Nest& nest, const Store& store) {
    const Access access = access_of(store.target);
    for (std::size_t dim = 0; dim < access.subscripts.size(); ++dim) {
        const Ref subscript = access.subscripts[dim];
        const auto least = subscript->varies() ? bound_of(nest, subscript, false) : std::nullopt;
        const auto greatest = bound_of(nest, subscript, true);
        if (!least || !greatest || nest.surroundings->is_nonnegative(*least) ||
            nest.surroundings->is_nonnegative(-1 - *greatest))
            continue;
        if (nest.surroundings->is_nonnegative(nest.pool.canonical(nest.pool.size(access.base, static_cast<int>(dim))) -
                                              (*greatest - *least) - 1))
            continue;
        if (least->constant()) return false;
        nest.assumptions.insert(fmt::format("no subscript of `{}` is negative", access.base->text));
    }
    return true;
}

Refs varying_subscripts(const Access& access) {
    Refs varying = access.subscripts;
    std::erase_if(varying, [](Ref subscript) { return !subscript->varies(); });
    return varying;
}

/// Whether a subscript is looked up, or goes around a buffer. `i % 2` is meant to come back.
bool is_scattered(Ref subscript) {
    return contains(subscript, [](Ref part) {
        const bool wraps = part->is(Form::Binary, Op::Modulo) && part->parts[0]->is(Form::Binary, Op::Add) &&
                           !part->parts[1]->varies() && !part->parts[1]->integer();
        const bool wraps_scan = part->is(Form::Binary, Op::Modulo) && part->parts[0]->is(Form::Scan);
        return part->varies() && (part->is(Form::Load) || wraps || wraps_scan);
    });
}

Refs changed_tensors(const Nest& nest) {
    Refs changed;
    for (const Store& store : nest.stores) changed.push_back(access_of(store.target).base);
    for (const Outcome& outcome : nest.outcomes) {
        const Ref seed = innermost_seed(outcome.value);
        if (outcome.value->flag && !is_number(seed->type.sort)) changed.push_back(seed);
    }
    return changed;
}

}  // namespace

std::vector<int> members(AxisSet axes) {
    std::vector<int> found;
    for (int axis = 0; axes != 0; ++axis, axes >>= 1U) {
        if ((axes & 1U) != 0) found.push_back(axis);
    }
    return found;
}

Refs roots_of(const Nest& nest) {
    Refs roots;
    for (const Store& store : nest.stores) {
        roots.insert(roots.end(), {store.value, store.target});
        roots.insert(roots.end(), store.guards.begin(), store.guards.end());
    }
    for (const Outcome& outcome : nest.outcomes) roots.push_back(outcome.value);
    for (const Failure& failure : nest.failures) {
        if (!failure.is_remote) roots.push_back(failure.guards.back());
    }
    if (nest.value != nullptr) roots.push_back(nest.value);
    return roots;
}

std::optional<Polynomial> bound_of(Nest& nest, Ref expr, bool greatest) {
    std::optional<Polynomial> value = affine(nest, expr);
    for (const int id : members(value ? expr->axes : 0)) {
        const Symbol counter = nest.pool.symbol_of_axis(id);
        const std::optional<Polynomial> stride = value->stride(counter);
        const bool rises = stride && nest.surroundings->is_nonnegative(*stride);
        if (!rises && !(stride && nest.surroundings->is_nonnegative(0 - *stride))) return std::nullopt;
        const Axis& axis = nest.axis(id);
        value = value->substitute(
            counter, rises == greatest ? nest.pool.canonical(axis.stop) - 1 : nest.pool.canonical(axis.start));
    }
    return value;
}

bool assume_distinct_subscripts(Nest& nest) {
    const auto is_unique = [&](Ref subscript) { return nest.unique.contains(subscript); };
    for (const Store& store : nest.stores) {
        const Access access = access_of(store.target);
        const Refs varying = varying_subscripts(access);
        const auto reads_it = [&](const Store& other) {
            const auto is_base = [&](const Use& use) { return use.access.base == access.base; };
            return std::ranges::any_of(uses_in(reads_of(other), other.axes), is_base);
        };
        // A loop that looks at what it has stored is there for the subscripts that repeat.
        const bool is_read = std::ranges::any_of(nest.stores, reads_it);
        const bool overwrites = store.op == Op::None && !is_read && !has_other_store(nest, store, 0);
        const bool is_set = varying.size() == 1 && is_unique(varying[0]);
        if (store.target->axes != store.axes || determined_axes(nest, access, store.axes) == store.axes ||
            std::ranges::any_of(varying, is_mask) || std::ranges::none_of(varying, is_scattered) ||
            !(is_set || overwrites))
            continue;
        nest.distinct.insert(varying);
        nest.assumptions.insert("no two iterations store to the same element");
    }
    return !nest.distinct.empty();
}

AxisSet determined_axes(Nest& nest, const Access& access, AxisSet axes) {
    AxisSet found = 0;
    if (const Refs varying = varying_subscripts(access); nest.distinct.contains(varying)) {
        for (const Ref subscript : varying) found |= subscript->axes;
        // With an axis left out, they may repeat along the others.
        if ((found & ~axes) == 0) return found;
        found = 0;
    }
    for (const Ref subscript : access.subscripts) {
        const std::optional<Polynomial> value = affine(nest, subscript);
        const std::vector<int> own = members(subscript->axes & axes);
        const auto stride = [&](int axis) { return value->stride(nest.pool.symbol_of_axis(axis)).value_or(0); };
        if (!value || own.empty() || own.size() > 2 || stride(own.back()).constant().value_or(0) == 0) continue;
        // `i * columns + j`
        const Axis& inner = nest.axis(own.back());
        const bool is_flat = stride(own.back()) == 1 &&
                             stride(own[0]) == nest.pool.canonical(inner.stop) - nest.pool.canonical(inner.start);
        if (own.size() == 1 || is_flat) found |= subscript->axes & axes;
    }
    return found;
}

bool same_elements(Pool& pool, const Access& a, const Access& b) {
    return a.base == b.base && std::ranges::equal(a.subscripts, b.subscripts,
                                                  [&](Ref x, Ref y) { return pool.canonical(x) == pool.canonical(y); });
}

bool has_other_store(const Nest& nest, const Store& store, AxisSet inside) {
    return std::ranges::any_of(nest.stores, [&](const Store& other) {
        return &other != &store && (other.axes & inside) == inside &&
               access_of(other.target).base == access_of(store.target).base;
    });
}

bool is_parallel(Nest& nest) {
    for (const Store& store : nest.stores) {
        if (!rules_out_wrapping(nest, store)) return false;
        if (std::ranges::any_of(nest.stores, [&](const Store& other) { return conflicts(nest, store, other); }))
            return false;
        for (const Outcome& outcome : nest.outcomes) {
            const auto is_clear = [&](const Use& use) { return is_independent(nest, store, use); };
            if (!std::ranges::all_of(uses_in({outcome.value}, 0), is_clear)) return false;
        }
    }
    return true;
}

bool is_free_of_overlap(Nest& nest) {
    Refs used;
    for (const Ref root : roots_of(nest)) std::ranges::copy(sources(root), std::back_inserter(used));
    for (const Axis& axis : nest.axes) std::ranges::copy(sources(axis.stop), std::back_inserter(used));
    nest.overlaps.clear();
    for (const Ref changed : changed_tensors(nest)) {
        for (const Ref other : used) {
            if (other == changed || other->known->item <= Sort::Float || nest.made.contains(other)) continue;
            const bool is_alone = !other->node && is_unshared(nest.facts(), nest.loop(), changed->node);
            const Overlap found =
                is_alone ? Overlap::No : overlap(nest.facts(), nest.loop(), changed->node, other->node);
            if (found == Overlap::Likely) return false;
            if (found == Overlap::Unknown) nest.overlaps.emplace_back(changed, other);
        }
    }
    return true;
}

}  // namespace gpucheck::nest
