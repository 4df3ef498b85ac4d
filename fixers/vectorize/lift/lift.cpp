// Operators, choices and Python's own numbers.

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "fixers/safety/devices.h"
#include "fixers/safety/settings.h"
#include "fixers/vectorize/checks/hazards.h"
#include "fixers/vectorize/checks/operands.h"
#include "fixers/vectorize/lift/lifter.h"

namespace gpucheck::fixers {

using namespace nest;
using ir::Op;

namespace {

constexpr std::size_t max_length = 1500;
constexpr std::size_t long_enough_to_name = 56;

bool is_small_literal(Ref expr) {
    const std::int64_t value = expr->integer().value_or(-1);
    return value >= 0 && value < 128;
}

bool is_exact_in_float32(Ref expr) {
    const Ref literal = expr->is(Form::Unary, Op::Negate) ? expr->parts[0] : expr;
    const double value = std::strtod(literal->text.c_str(), nullptr);
    return literal->is(Form::Constant) && static_cast<double>(static_cast<float>(value)) == value;
}

/// Whether a choice has one type and dtype whichever way it goes.
bool has_arms_alike(Ref select) {
    return select->parts[1]->type.sort == select->parts[2]->type.sort &&
           (!select->type.is_tensor() || share_dtype(select->rest(1)));
}

Side side_of(Ref expr) {
    if (expr->is(Form::Load)) return side_of(expr->parts[0]);
    return expr->known != nullptr && expr->type.is_tensor() ? expr->known->side : Side::Unknown;
}

}  // namespace

Lifter::Lifter(Nest& nest, const Approach& approach, Script& script, const Refs& roots, AxisSet shared)
    : nest_(&nest), pool_(&nest.pool), approach_(&approach), script_(&script), shared_(shared) {
    survey(roots);
    test_givens(roots);
}

void Lifter::test_givens(const Refs& roots) {
    std::set<Symbol> tested;
    for (const Ref root : roots) {
        for (const Ref source : sources(root)) {
            const auto rank = approach_->tested_ranks.find(source->text);
            const bool is_index = approach_->indices.contains(source->text);
            if (rank != approach_->tested_ranks.end() &&
                !(is_index && script_->assumes("each iteration takes single indices from `" + source->text + "`")))
                Operand(*nest_, source).test(*script_, Tested::Shape, "dim() == " + std::to_string(rank->second));
            const Element element = source->type.element;
            if (!approach_->givens.dtypes.contains(element.symbol) || !tested.insert(element.symbol).second) continue;
            if (element.dtype != DType::Int64 || !script_->assumes("`" + source->text + "` holds int64"))
                Operand(*nest_, source)
                    .test(*script_, Tested::DType, "dtype == " + dtype_code(*script_, element.dtype));
        }
    }
}

Lifted Lifter::named(Lifted value, const std::string& stem) {
    if (!in_vmap_) value.code = script_->name(value.code, stem);
    return value;
}

void Lifter::use_float64() {
    require(!may_lack_float64(nest_->facts()));
    if (std::exchange(uses_float64_, true) || runs_on_cuda_or_cpu(nest_->facts(), nest_->loop())) return;
    if (anchor_ == nullptr || approach_->doubt == Doubt::Assumed) return needs_float64(script_->rewrite, nest_->loop());
    Operand(*nest_, anchor_).test(*script_, Tested::Layout, "device.type != \"mps\"");
}

Ref Lifter::stand_in(const Lifted& value, Type type, AxisSet axes) {
    type.rank = value.rank;
    const Ref made = pool_->make({.form = Form::Carried,
                                  .text = "stand-in " + std::to_string(++stand_ins_),
                                  .number = 31,
                                  .folded = only(31),
                                  .type = type,
                                  .axes = axes});
    given_[made] = value;
    return made;
}

Lifted Lifter::lift(Ref expr) {
    if (const auto found = given_.find(expr); found != given_.end()) return found->second;
    if (sink_.is_subscript && expr->is(Form::Binary, Op::Modulo) && expr->varies() && uses_[expr] > 1 && names_values &&
        !in_vmap_) {
        // It is kept apart from the same number in other uses.
        const Ref key = pool_->unary(Op::Plus, expr);
        if (!scope.computed.contains(key))
            scope.computed[key] = named(lift_form(expr), expr->label.empty() ? "index" : label_prefix + expr->label);
        return scope.computed[key];
    }
    // A number of unknown sort is an integer in a subscript, and may be a float elsewhere.
    if (sink_.is_subscript && expr->type.sort == Sort::Number && expr->varies() && !expr->is(Form::Read) &&
        !expr->is(Form::Load))
        return lift_form(expr);
    if (const auto found = scope.computed.find(expr); found != scope.computed.end()) return found->second;
    if (const auto found = nest_->caveats.find(expr); found != nest_->caveats.end())
        script_->rewrite.assume(found->second);
    if (const auto found = nest_->needs_elements.find(expr); found != nest_->needs_elements.end())
        need_passes(found->second & ~expr->axes);
    const auto computes_it = [&](Ref guard) { return contains(guard, expr); };
    require(scope.guards.empty() || std::ranges::any_of(scope.guards, computes_it) ||
            !contains(expr, [&](Ref part) { return may_stray(*nest_, part); }));
    Lifted value = lift_form(expr);
    require(value.code.text.size() <= max_length);
    const bool passes_on =
        expr->is(Form::Helper) || expr->is(Form::Keyword) || expr->is(Form::Attribute) ||
        (expr->operation != nullptr && expr->operation->is_view && expr->operation->yields == Yields::First &&
         expr->operation->batching != Batching::Reshape && expr->operation->batching != Batching::Flatten) ||
        (expr->is(Form::Load) && std::ranges::none_of(expr->rest(1), &Expr::varies));
    // A cast makes a new tensor, and a reduction may flatten, widen or sort a copy of its operand.
    if (!passes_on && (!value.is_view || expr->is(Form::Call))) note_temporary(expr);
    if (expr->operation != nullptr && expr->operation->batching != Batching::Elementwise && !passes_on &&
        expr->varies() && is_view(expr->parts[0]))
        note_temporary(expr->parts[0]);
    const bool is_shared = uses_[expr] > 1 && (expr->varies() || expr->type.is_tensor()) && !expr->is(Form::Keyword) &&
                           (!(value.is_view || (expr->is(Form::Load) && !expr->varies())) ||
                            value.code.text.size() > long_enough_to_name / 2);
    const bool reads_better =
        expr->varies() && !value.is_view && expr->type.sort != Sort::Other &&
        (!expr->label.empty() || (sink_.target == nullptr && value.code.text.size() > 2 * long_enough_to_name)) &&
        value.code.text.size() > long_enough_to_name / 2 && !value.is_product;
    if (!names_values || in_vmap_ || !(is_shared || reads_better)) return value;
    const bool is_test = expr->type.sort == Sort::Bool || expr->type.element.dtype == DType::Bool;
    const Ref base = access_of(expr).base;
    std::string stem = is_test ? "mask" : "values";
    if (base->is(Form::Outside) && base != expr && base->type.is_tensor()) {
        const std::string own = base->text.substr(base->text.rfind('.') + 1);
        const std::int64_t column = expr->parts.back()->integer().value_or(-1);
        stem = column < 0 ? "picked_" + own : own + "_column" + std::to_string(column);
    }
    if (!expr->label.empty()) stem = (expr->label.starts_with(label_prefix) ? "" : label_prefix) + expr->label;
    return scope.computed[expr] = named(std::move(value), stem);
}

Lifted Lifter::lift_under(Ref expr, Sink sink) {
    const Sink outer = std::exchange(sink_, std::move(sink));
    Lifted value = lift(expr);
    sink_ = outer;
    return value;
}

Lifted Lifter::lift_into(Ref expr, Sink sink) {
    const bool is_mapped =
        approach_->uses_vmap && !in_vmap_ && expr->varies() && !expr->is(Form::Load) && !expr->is(Form::Index) &&
        !contains(expr, [](Ref part) { return part->is(Form::Fold) || part->is(Form::Scan) || part->is(Form::Draw); });
    if (!is_mapped) return lift_under(expr, std::move(sink));
    const Lifter before = *this;
    const Script written = *script_;
    try {
        return lift_under(expr, sink);
    } catch (const Refusal&) {
        *this = before;
        *script_ = written;
    }
    require(expr->type.is_tensor() && !expr->is(Form::Model));
    // The rows that a switch chooses between would all be taken beforehand.
    walk(expr, [](Ref part) {
        const bool chooses = part->is(Form::Select) && part->varies() && has_switch(part->parts[0]);
        require(!chooses || !contains(part, [](Ref row) { return row->is(Form::Load) && row->varies(); }));
        return !part->is(Form::Helper);
    });
    // A batch of counters widens a narrow integer tensor, and one Python number does not.
    const auto may_widen = [](Ref part) {
        const auto is_counter = [](Ref each) { return each->varies() && is_number(each->type.sort); };
        return part->is(Form::Binary) && part->type.is_tensor() && std::ranges::any_of(part->parts, is_counter) &&
               seen_in(part) != Seen::Wide;
    };
    const auto mixes_arms = [](Ref part) {
        return part->is(Form::Select) && part->parts[0]->varies() && !has_arms_alike(part);
    };
    require(!sink.shows_dtype || !(contains(expr, may_widen) || contains(expr, mixes_arms)));
    return lift_mapped(expr);
}

Lifted Lifter::lift_form(Ref expr) {
    if (!expr->varies()) {
        // The loop would not have come to a subscript or a division that raises.
        const auto may_raise = [](Ref part) {
            return part->is(Form::Load) || part->is(Form::Call) || part->is(Form::Read) ||
                   ((part->op == Op::Divide || part->op == Op::FloorDivide || part->op == Op::Modulo) &&
                    !part->parts[1]->is(Form::Constant) && !part->type.is_tensor());
        };
        if (contains(expr, may_raise) && !expr->is(Form::Fold)) need_passes(shared_);
        return {.code = plain(expr),
                .rank = expr->type.rank,
                .side = expr->type.rank.is(0) ? Side::Unknown : side_of(expr),
                .is_view = is_view(expr)};
    }
    switch (expr->form) {
    case Form::Index: return lift_counter(expr->number);
    case Form::Load: return lift_access(expr, false);
    case Form::Unary: return lift_unary(expr);
    case Form::Binary: return expr->op == Op::MatMul ? lift_matmul(expr) : lift_binary(expr);
    case Form::Select: return lift_select(expr);
    case Form::Truth: return lift_truth(expr);
    case Form::Read: return lift_read(expr);
    case Form::Keyword: return lift(expr->parts[0]);
    case Form::Call: return lift_call(expr);
    case Form::Helper: return lift_helper(expr);
    case Form::Model: return lift_model(expr);
    case Form::Draw: return lift_draw(expr);
    case Form::Size: return lift_masked_size(expr);
    case Form::Fold: return lift_fold(expr);
    case Form::Scan: return lift_scan(expr);
    case Form::Attribute: {
        if (expr->flag) {
            Lifted output = lift_part(expr->parts[0]);
            output.rank = expr->type.rank;
            return output.with(output.code.index({expr->text}));
        }
        if (expr->text == "T" && expr->type.rank.is(2)) return lift(pool_->call("", "t", expr->parts));
        require((expr->text == "values" || expr->text == "indices") && expr->parts[0]->type.sort == Sort::Other);
        const Lifted pair = lift_part(expr->parts[0]);
        return pair.with(pair.code.member(expr->text));
    }
    case Form::Unknown:
        require(prepare && expr->node && expr->type.is_tensor() && expr->axes == only(0) && scope.counters.empty() &&
                has_model_ && !block_);
        scope.computed[expr] = {.code = prepare(expr->node), .dims = {0}, .rank = expr->type.rank};
        need_passes(only(0));
        return scope.computed[expr];
    default: throw Refusal();
    }
}

Lifted Lifter::widened(Ref expr, Lifted value, bool as_float) {
    if (!expr->varies() || !is_number(expr->type.sort)) return value;
    const bool is_float = !is_whole(expr->type.sort) && !sink_.is_subscript;
    const bool to_float = is_float || as_float;
    if (!value.is_narrow && expr->type.sort != Sort::Bool && is_float == to_float) return value;
    if (to_float) use_float64();
    value = value.with(value.code.method(to_float ? "double" : "long"));
    value.is_narrow = false;
    return value;
}

Code Lifter::dtype_of(Ref expr) {
    for (const Ref source : sources(expr)) {
        if (source->type.is_tensor() && source->type.element.same(expr->type.element))
            return plain(source).member("dtype");
    }
    const Lifted value = scope.computed[expr] = named(lift_part(expr), "values");
    return value.code.member("dtype");
}

Lifted Lifter::on_side_of(Lifted value, Ref other) {
    const Side wanted = side_of(other);
    if (wanted == Side::Unknown || value.side == Side::Unknown || value.side == wanted || value.dims.empty())
        return value;
    value = value.with(value.code.method("to", {plain(access_of(other).base).member("device").text}));
    value.side = wanted;
    return value;
}

/// Operands of one elementwise operation, with Python's numbers given the dtype that they would have in the loop.
std::vector<Lifted> Lifter::lift_mixed(const Refs& operands, bool as_float, bool compares) {
    std::vector<Lifted> values;
    const auto tensor = std::ranges::find_if(operands, [](Ref each) { return each->type.is_tensor(); });
    const auto is_fraction = [](Ref each) {
        return each->varies() && is_number(each->type.sort) && !is_whole(each->type.sort);
    };
    // Its dtype is asked for below.
    if (tensor != operands.end() && (*tensor)->varies() && !(*tensor)->is(Form::Load) && names_values &&
        !sink_.is_subscript && std::ranges::any_of(operands, is_fraction) && !(*tensor)->type.element.floating())
        scope.computed[*tensor] = named(lift(*tensor), "values");
    for (const Ref operand : operands) {
        require(operand->type.sort != Sort::List && operand->type.sort != Sort::Other);
        if (tensor == operands.end() || !operand->varies() || operand->type.is_tensor()) {
            values.push_back(widened(operand, lift(operand), as_float && tensor == operands.end()));
            continue;
        }
        const Element element = (*tensor)->type.element;
        const bool is_floating = element.floating() || seen_in(*tensor) == Seen::Wide;
        Lifted value = lift_under(operand, {.is_subscript = sink_.is_subscript});
        if (is_whole(operand->type.sort) || sink_.is_subscript) {
            require(!sink_.shows_dtype || is_floating || element.dtype == DType::Int64);
            // A Python integer leaves a narrow tensor narrow, and a tensor of such integers would not.
            require(sink_.is_subscript || !(compares ? is_seen_narrow(*tensor) : may_be_narrow(*tensor)));
            require(!is_seen_half(*tensor));
            values.push_back(widened(operand, value, false));
            continue;
        }
        require((operand->type.sort == Sort::Float || is_floating) && !is_seen_half(*tensor));
        const Code dtype = element.floating()
                               ? dtype_of(*tensor)
                               : script_->torch("result_type", {named(lift(*tensor), "values").code.text, "1.0"});
        value = value.with(value.code.method("to", {dtype.text}));
        value.is_narrow = false;
        values.push_back(value);
    }
    return values;
}

Lifted Lifter::lift_unary(Ref expr) {
    const Ref operand = expr->parts[0];
    if (expr->op == Op::Not) {
        const Ref test = operand->is(Form::Truth) ? operand->parts[0] : operand;
        // Only equality has an exact opposite where there is NaN.
        if (test->is(Form::Binary, Op::Equal) || test->is(Form::Binary, Op::NotEqual))
            return lift(pool_->truth(
                pool_->binary(test->op == Op::Equal ? Op::NotEqual : Op::Equal, test->parts[0], test->parts[1])));
    }
    const Lifted value = expr->op == Op::Not ? lift(operand) : widened(operand, lift(operand), false);
    require(expr->op != Op::Plus && (expr->op != Op::Invert || operand->type.sort != Sort::Number));
    return value.with(unary_code(expr->op == Op::Not ? Op::Invert : expr->op, value.code));
}

/// A single element gives way to a wider tensor with no dimensions, and a batch of elements does not.
bool Lifter::promotes_alike(const Refs& operands) const {
    const auto may_be_single = [](Ref each) {
        const auto is_single = [](const facts::Value& seen) { return seen.rank <= 0; };
        const bool is_seen_larger = each->known != nullptr && !each->known->is_open && !each->known->seen.empty() &&
                                    std::ranges::none_of(each->known->seen, is_single);
        return each->type.is_tensor() && (each->type.rank.known() ? each->type.rank.is(0) : !is_seen_larger);
    };
    for (const Ref moving : operands) {
        for (const Ref fixed : operands) {
            if (!moving->varies() || fixed->varies() || !may_be_single(moving) || !may_be_single(fixed) ||
                share_dtype({moving, fixed}) || is_mask(fixed) || is_mask(moving))
                continue;
            const bool is_float = moving->type.element.floating() || seen_in(moving) == Seen::Wide;
            const bool is_widest =
                moving->type.element.dtype == DType::Float64 || moving->type.element.dtype == DType::Int64;
            const bool only_rounds = is_float && !sink_.shows_dtype && !may_be_half(*nest_, moving);
            const bool is_no_wider = seen_in(moving) == Seen::Wide && fixed->type.element.dtype == DType::Float32;
            if (!is_widest && !only_rounds && !is_no_wider && !(is_float && fixed->type.element.integral()))
                return false;
        }
    }
    return true;
}

Lifted Lifter::lift_binary(Ref expr) {
    const Ref left = expr->parts[0];
    const Ref right = expr->parts[1];
    const bool is_logical = expr->op == Op::And || expr->op == Op::Or;
    const bool compares = ir::is_comparison(expr->op);
    // A subscript that large would be out of range.
    const bool is_position = sink_.is_subscript && (expr->op == Op::Add || expr->op == Op::Subtract);
    require((is_logical || compares || ir::is_arithmetic(expr->op)) && (is_position || !may_overflow(*nest_, expr)));
    require(!is_logical || (!has_switch(expr) && is_harmless(*nest_, right, left, false)));
    const bool on_bits = expr->op >= Op::BitAnd && expr->op <= Op::ShiftRight;
    const bool all_whole = std::ranges::all_of(expr->parts, [](Ref part) { return is_whole(part->type.sort); });
    require(!on_bits || all_whole || expr->type.is_tensor());

    const Sink outer = sink_;
    sink_.sets_dtype = sink_.sets_dtype && expr->op <= Op::Divide;
    sink_.shows_dtype = sink_.shows_dtype && !compares;
    sink_.is_subscript = sink_.is_subscript && expr->op != Op::Divide && !compares && expr->type.sort != Sort::Float;
    const bool as_they_are =
        is_logical ||
        (expr->type.sort == Sort::Bool &&
         (on_bits || (left->is(Form::Read) && right->is(Form::Read) && left->varies() && right->varies()) ||
          is_small_literal(left) || is_small_literal(right)));
    std::vector<Lifted> values =
        as_they_are ? std::vector{lift(left), lift(right)}
                    : lift_mixed(expr->parts, expr->op == Op::Divide || (!all_whole && !sink_.is_subscript), compares);
    // A tensor with no dimensions gives way to the dtype of one that has some, and a batch of them does not.
    const bool mixes_ranks =
        left->type.is_tensor() && right->type.is_tensor() && values[0].rank.is(0) != values[1].rank.is(0);
    require(in_vmap_ || !sink_.shows_dtype || !mixes_ranks || !expr->parts[values[0].rank.is(0) ? 0 : 1]->varies() ||
            has_model_ || share_dtype(expr->parts));
    require(promotes_alike(expr->parts));
    const Lifted shape = align(values);
    sink_ = outer;
    return shape.with(binary_code(is_logical ? (expr->op == Op::And ? Op::BitAnd : Op::BitOr) : expr->op,
                                  values[0].code, values[1].code));
}

Lifted Lifter::lift_select(Ref expr) {
    const Refs arms = expr->rest(1);
    if (!expr->parts[0]->varies()) {
        const std::size_t written = script_->lines.size();
        const bool named_before = std::exchange(names_values, false);
        const Code test = lift(expr->parts[0]).code;
        std::vector<Lifted> values = lift_mixed(arms, expr->type.sort == Sort::Float);
        names_values = named_before;
        require(script_->lines.size() == written && values[0].axes() == values[1].axes() &&
                arms[0]->type.sort == arms[1]->type.sort);
        Lifted shape = align(values);
        shape.is_view = values[0].is_view || values[1].is_view;
        shape.code = conditional_code(test, values[0].code, values[1].code);
        return shape;
    }
    require(can_blend(*nest_, expr));
    if (gains_history(*nest_, expr) && may_be_differentiated(*nest_, expr))
        script_->rewrite.assume("the result may need a gradient even if no iteration takes the branch that has one");
    require(!sink_.shows_dtype || has_arms_alike(expr));
    const Lifted test = lift_part(expr->parts[0]);
    const bool is_float = !expr->type.is_tensor() && !is_whole(expr->type.sort) && !sink_.is_subscript;
    std::vector<Lifted> values =
        expr->type.sort == Sort::Bool ? std::vector{lift(arms[0]), lift(arms[1])} : lift_mixed(arms, is_float);
    const bool both_fixed = is_float && !arms[0]->varies() && !arms[1]->varies();
    const bool rounds_anyway = sink_.sets_dtype && sink_.target->type.element.dtype == DType::Float32;
    const bool stays_narrow = both_fixed && (rounds_anyway || std::ranges::all_of(arms, is_exact_in_float32));
    if (both_fixed && !stays_narrow) use_float64();
    if (both_fixed && !stays_narrow)
        values[0].code = script_->torch(
            "as_tensor",
            {values[0].code.text, "dtype=" + script_->spell("torch", "float64"), "device=" + device().text});
    values.push_back(test);
    Lifted shape = align(values);
    shape.is_narrow = stays_narrow;
    return shape.with(script_->torch("where", {values[2].code.text, values[0].code.text, values[1].code.text}));
}

Lifted Lifter::lift_truth(Ref expr) {
    const Ref tested = expr->parts[0];
    require(tested->type.sort != Sort::List && tested->type.sort != Sort::Other);
    Lifted value = as_scalar(lift_into(tested, {}));
    value.is_narrow = false;
    return tested->type.sort == Sort::Bool || is_mask(tested) ? value : value.with(value.code.method("bool"));
}

Lifted Lifter::lift_read(Ref expr) {
    const Ref source = expr->parts[0];
    require(expr->text != "tolist" && (source->type.is_tensor() || is_number(source->type.sort)));
    Lifted value = as_scalar(lift_into(source, {}));
    if (!source->type.is_tensor()) {
        if (expr->text == "float") return widened(source, value, true);
        value.is_narrow = false;
        return value.with(value.code.method("long"));
    }
    // A subscript raises unless it is an integer.
    const bool is_integer = expr->text == "int" || (expr->text == "item" && sink_.is_subscript);
    if (may_have_gradient(source) && !is_integer) value = value.with(value.code.method("detach"));
    const bool is_long = source->type.element.dtype == DType::Int64;
    if (is_integer && !is_long) return value.with(value.code.method("long"));
    if (expr->text == "float" && !source->type.element.floating()) {
        use_float64();
        return value.with(value.code.method("double"));
    }
    value.is_narrow = !is_long && expr->type.sort != Sort::Bool;
    return value;
}

}  // namespace gpucheck::fixers
