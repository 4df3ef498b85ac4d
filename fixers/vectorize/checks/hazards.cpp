#include "fixers/vectorize/checks/hazards.h"

#include <algorithm>

#include "analyzer/facts/spelled.h"
#include "analyzer/library/words.h"
#include "analyzer/loops/nest/dependence.h"
#include "fixers/safety/settings.h"

namespace gpucheck::fixers {

using namespace nest;
using ir::Op;

namespace {

bool catches_errors(ir::Node handler) {
    const auto is_general = [](ir::Node name) {
        return library::lists(
            "IndexError LookupError ArithmeticError OverflowError ValueError RuntimeError Exception BaseException",
            name.name().str());
    };
    return !handler.type() || std::ranges::any_of(handler.type().subtree(), is_general);
}

bool is_plain_counter(Nest& nest, Ref subscript) {
    return subscript->is(Form::Index) &&
           nest.surroundings->is_nonnegative(nest.pool.canonical(nest.axis(subscript->number).start));
}

/// Whether it raises if its second operand is zero. `/` does so only between Python's numbers.
bool is_division(Ref expr) {
    if (expr->is(Form::Binary, Op::Divide)) return !expr->varies() && !expr->type.is_tensor();
    const bool divides = expr->is(Form::Binary, Op::FloorDivide) || expr->is(Form::Binary, Op::Modulo) ||
                         expr->calls("remainder") || expr->calls("fmod") || expr->calls("floor_divide") ||
                         expr->calls("div");
    return divides && expr->parts.size() > 1 && !(expr->type.is_tensor() && expr->type.element.floating());
}

bool stays_in_range(Nest& nest, Ref load, Ref guard) {
    const Access access = access_of(load);
    for (std::size_t dim = 0; dim < access.subscripts.size(); ++dim) {
        const Ref subscript = access.subscripts[dim];
        if (!subscript->varies() || is_mask(subscript) || (is_plain_counter(nest, subscript) && !tests_counter(guard)))
            continue;
        if (!is_in_range(nest, access.base, static_cast<int>(dim), subscript)) return contains(guard, load);
    }
    return true;
}

}  // namespace

bool has_finite_gradient(Ref expr) {
    const auto is_constant = [](Ref part) { return !part->varies() && !part->type.is_tensor(); };
    if (expr->is(Form::Binary, Op::Multiply)) return std::ranges::any_of(expr->parts, is_constant);
    if (expr->is(Form::Binary, Op::Divide)) return is_constant(expr->parts[1]);
    if (expr->is(Form::Binary)) return expr->op == Op::Add || expr->op == Op::Subtract;
    if (expr->is(Form::Call)) return expr->operation != nullptr && expr->operation->is_tame;
    if (expr->is(Form::Fold) || expr->is(Form::Scan)) return expr->reduction != Reduction::Product;
    return !expr->is(Form::Model);
}

bool shares_gradient_at_ties(Ref expr) {
    return (expr->calls("max") || expr->calls("min")) && expr->operation != nullptr && expr->parts.size() == 1 &&
           may_have_gradient(expr);
}

bool may_stray(Nest& nest, Ref expr) {
    const auto may_be_negative = [&](Ref part) {
        return part->is(Form::Outside) && !nest.surroundings->is_nonnegative(nest.pool.canonical(part));
    };
    const auto strays = [&](Ref subscript) {
        return !subscript->varies() && subscript->is(Form::Binary, Op::Subtract) &&
               std::ranges::any_of(subscript->parts, may_be_negative);
    };
    return expr->is(Form::Load) && std::ranges::any_of(expr->rest(1), strays);
}

bool is_in_range(Nest& nest, Ref base, int dim, Ref subscript) {
    const auto least = bound_of(nest, subscript, false);
    const auto greatest = bound_of(nest, subscript, true);
    if (!least || !greatest || base->varies() || !nest.surroundings->is_nonnegative(*least)) return false;
    const Polynomial size = nest.pool.canonical(nest.pool.size(base, dim));
    if (nest.surroundings->is_nonnegative(size - *greatest - 1)) return true;
    const Ref stop = subscript->is(Form::Index) ? nest.axis(subscript->number).stop : subscript;
    return stop->calls("min") &&
           std::ranges::any_of(stop->parts, [&](Ref length) { return nest.pool.canonical(length) == size; });
}

bool is_tested(ir::Node node) {
    const ir::Node user = node.parent();
    if (user.condition() == node || user.is(ir::Kind::Unary, Op::Not)) return true;
    return (user.is(ir::Kind::Binary, Op::And) || user.is(ir::Kind::Binary, Op::Or)) && is_tested(user);
}

bool has_switch(Ref guard) {
    const bool is_logical = guard->is(Form::Truth) || guard->is(Form::Unary, Op::Not) ||
                            guard->is(Form::Binary, Op::And) || guard->is(Form::Binary, Op::Or);
    return !guard->varies() || (is_logical && std::ranges::any_of(guard->parts, has_switch));
}

bool may_be_absent(const Nest& nest, Ref source) {
    if (!source->is(Form::Outside) || source->known == nullptr || source->type.element.dtype != DType::Unknown)
        return false;
    bool is_switched = false;
    for (const auto& [id, site] : nest.sites) {
        const ir::Node node = nest.facts().tree().node(ir::NodeId(id));
        const ir::Node user = node.parent();
        if (site.value == source && !site.is_conditional && (user.object() == node || user.iterable() == node))
            return false;
        is_switched = is_switched || (is_tested(node) && has_switch(site.value));
    }
    const auto is_stored = [&](const Store& store) { return access_of(store.target).base == source; };
    return is_switched && (source->known->from_callers || std::ranges::none_of(nest.stores, is_stored));
}

bool tests_counter(Ref guard) {
    bool found = false;
    walk(guard, [&](Ref part) {
        found = found || part->is(Form::Index) || part->is(Form::Size);
        return !part->is(Form::Load);
    });
    return found || !guard->varies();
}

bool needs_a_pass_of(Ref expr, Ref guard) {
    if (expr->varies() || !(expr->is(Form::Load) || is_division(expr)) || !tests_counter(guard) ||
        contains(guard, expr))
        return false;
    const auto is_in_guard = [&](Ref part) {
        return part->is(Form::Outside) && !part->type.is_tensor() && contains(guard, part);
    };
    const auto may_be_ruled_out = [&](Ref operand) {
        if (contains(operand, is_in_guard)) return true;
        if (!expr->is(Form::Load)) return operand->is(Form::Binary, Op::Subtract);
        const std::int64_t position = operand->integer().value_or(0);
        return position > 0 || position < -1;
    };
    return std::ranges::any_of(expr->rest(1), may_be_ruled_out);
}

bool is_harmless(Nest& nest, Ref expr, Ref guard, bool keeps_gradient) {
    return !contains(expr, [&](Ref part) {
        if (may_stray(nest, part) && !contains(guard, part)) return true;
        if (!part->varies()) return needs_a_pass_of(part, guard);
        if (part->is(Form::Load)) return !stays_in_range(nest, part, guard);
        if (is_division(part) && part->parts[1]->integer().value_or(0) == 0 && !contains(guard, part)) return true;
        if (part->operation != nullptr && part->operation->batching == Batching::Mapped) return true;
        return keeps_gradient && !has_finite_gradient(part) && may_have_gradient(part) && may_have_gradient(expr);
    });
}

bool can_blend(Nest& nest, Ref select) {
    const Ref guard = select->parts[0];
    const Ref a = select->parts[1];
    const Ref b = select->parts[2];
    // What the condition itself computes is computed for every pass in any case.
    const auto is_safe = [&](Ref arm) { return is_harmless(nest, arm, guard, !contains(guard, arm) || !is_view(arm)); };
    if (!guard->varies() || !is_safe(a) || !is_safe(b)) return false;
    const auto holds_exactly = [](Ref arm, Ref other) {
        return !arm->type.is_tensor() || is_whole(other->type.sort) || arm->type.element.floating() ||
               seen_in(arm) == Seen::Wide;
    };
    // Dividing the target's own elements in place raises unless they are floating-point numbers.
    const auto scales_target = [&](const Store& store) { return store.value == select && store.scales; };
    return a->type.element.same(b->type.element) || (holds_exactly(a, b) && holds_exactly(b, a)) ||
           std::ranges::any_of(nest.stores, scales_target);
}

bool gains_history(const Nest& nest, Ref select) {
    const Ref recorded = select->parts[may_have_gradient(select->parts[1]) ? 1 : 2];
    const auto is_target = [&](const Store& store) { return store.target == recorded; };
    return may_have_gradient(select->parts[1]) != may_have_gradient(select->parts[2]) &&
           may_be_recorded(nest, recorded) && std::ranges::none_of(nest.stores, is_target);
}

bool has_fast_products(const Nest& nest) { return may_use_autocast(nest.facts()) || may_use_tf32(nest.facts()); }

bool may_be_differentiated(const Nest& nest, Ref expr) {
    return may_have_gradient(expr) &&
           (nest.facts().program().effects.has({facts::Effect::Backward, facts::Effect::RunsModel}) ||
            facts::program_spells(nest.facts(), "requires_grad requires_grad_ Parameter"));
}

bool may_be_recorded(const Nest& nest, Ref expr) {
    return nest.surroundings->is_open() ? may_have_gradient(expr) : may_be_differentiated(nest, expr);
}

bool may_be_saved(Ref expr) {
    if (expr->is(Form::Helper) || expr->is(Form::Load) || (expr->operation != nullptr && expr->operation->is_view))
        return may_be_saved(expr->parts[0]);
    const bool saves_operands = (expr->is(Form::Binary) && expr->op != Op::Power) || expr->is(Form::Unary) ||
                                expr->calls("sum") || expr->calls("mean") ||
                                (expr->is(Form::Fold) && expr->reduction == Reduction::Sum);
    return !saves_operands && may_have_gradient(expr);
}

bool is_seen_caught(const facts::Facts& facts, ir::Node node) {
    if (node.enclosing(ir::Kind::Try)) return true;
    const bool has_handler =
        std::ranges::any_of(facts.all(ir::Kind::Handler), catches_errors) || facts::program_spells(facts, "suppress") ||
        facts::others_spell(facts, "IndexError LookupError ArithmeticError OverflowError Exception BaseException");
    return has_handler && may_be_caught(facts, node);
}

bool matters(const Nest& nest, const Failure& failure) {
    return !failure.is_remote || may_be_caught(nest.facts(), nest.loop());
}

}  // namespace gpucheck::fixers
