// The passes of an axis: as a slice, as a tensor of counters, or thinned out by a guard.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "analyzer/loops/nest/dependence.h"
#include "fixers/edit/add_once.h"
#include "fixers/vectorize/checks/hazards.h"
#include "fixers/vectorize/lift/lifter.h"

namespace gpucheck::fixers {

using namespace nest;
using ir::Op;

namespace {

constexpr int max_parts_in_line = 10;

int count_parts(Ref expr) {
    int count = 0;
    walk(expr, [&](Ref part) {
        count += part->is(Form::Model) ? max_parts_in_line : static_cast<int>(part->varies());
        return part->varies();
    });
    return count;
}

}  // namespace

Lifter::Refs Lifter::conjuncts(const Refs& guards) {
    Refs found;
    for (const Ref guard : guards) {
        Refs parts{guard};
        if (guard->is(Form::Binary, Op::And)) parts = conjuncts(guard->parts);
        if (guard->is(Form::Unary, Op::Not) && guard->parts[0]->is(Form::Binary, Op::Or)) {
            const Refs& either = guard->parts[0]->parts;
            parts = conjuncts({pool_->unary(Op::Not, either[0]), pool_->unary(Op::Not, either[1])});
        }
        found.insert(found.end(), parts.begin(), parts.end());
    }
    return found;
}

void Lifter::survey(const Refs& roots) {
    for (const Store& store : nest_->stores) --uses_[store.target];
    std::set<Ref> seen;
    for (const Ref root : roots) {
        ++uses_[root];
        if (root->is(Form::Fold) && root->reduction == Reduction::Append) extents_.push_back(root->folded);
        walk(root, [&](Ref expr) {
            if (!seen.insert(expr).second) return false;
            for (const Ref part : expr->is(Form::Helper) ? Refs{expr->parts[0]} : expr->parts) ++uses_[part];
            has_model_ = has_model_ || (expr->is(Form::Model) && expr->text != "torch.nn.Linear");
            if (expr->is(Form::Fold) && expr->reduction == Reduction::Append)
                extents_.push_back(expr->axes | expr->folded);
            if (expr->is(Form::Keyword) && expr->text == "device" && !expr->varies()) device_ = expr;
            const bool is_better = anchor_ == nullptr || (expr->known != nullptr && expr->known->side == Side::Device &&
                                                          anchor_->known->side != Side::Device);
            const bool is_absent = expr->type.is_tensor() && may_be_absent(*nest_, expr);
            has_absent_tensor_ = has_absent_tensor_ || is_absent;
            if (expr->is(Form::Outside) && expr->type.is_tensor() && is_better && !is_absent) anchor_ = expr;
            const Access access = access_of(expr);
            const auto is_simple = [](Ref subscript) {
                return std::popcount(subscript->axes) <= 1 || subscript->type.is_tensor();
            };
            if (access.subscripts.empty() || access.base->varies()) return true;
            if (std::ranges::all_of(access.subscripts, is_simple)) extents_.push_back(expr->axes);
            for (std::size_t dim = 0; dim < access.subscripts.size(); ++dim) {
                if (is_in_range(*nest_, access.base, static_cast<int>(dim), access.subscripts[dim]))
                    anchored_ |= access.subscripts[dim]->axes;
            }
            return true;
        });
    }
    if (nest_->axes.empty()) return;
    const Axis& outer = nest_->axis(0);
    if (outer.stop->calls("min") && !outer.stop->varies() &&
        (nest_->value == nullptr || script_->precedes_expression()) &&
        !contains(outer.stop, [](Ref part) { return part->is(Form::Unknown); })) {
        const std::string name = script_->new_name("count");
        preamble.push_back(name + " = " + plain(outer.stop).text);
        spelled_[outer.stop] = name;
    }
    if (!approach_->uses_blocks) return;
    require(outer.step == 1);
    block_step = script_->new_name("step");
    const std::string start = script_->new_name("start");
    const std::string stop = script_->new_name("stop");
    block_header =
        fmt::format("for {} in {}:", start,
                    script_->builtin("range", {plain(outer.start).text, plain(outer.stop).text, block_step}).text);
    script_->write(stop + " = " +
                   script_->builtin("min", {fmt::format("{} + {}", start, block_step), plain(outer.stop).text}).text);
    const auto variable = [&](const std::string& name) {
        return pool_->polynomial(pool_->outside(name, {.type = {Sort::Int}}, {}));
    };
    block_ = Range{variable(start), variable(stop)};
}

void Lifter::count_passes_of(const std::string& list) {
    spelled_[nest_->axis(0).stop] = script_->builtin("len", {list}).text;
}

Code Lifter::device() {
    if (anchor_ != nullptr) return plain(anchor_).member("device");
    require(device_ != nullptr || (has_model_ && !has_absent_tensor_));
    return device_ != nullptr ? plain(device_) : Code{"\"cpu\""};
}

AxisSet Lifter::physical(AxisSet axes) const {
    for (const auto& [axis, counter] : scope.counters) {
        if ((axes & only(axis)) != 0) axes = (axes & ~only(axis)) | only(scope.survivors);
    }
    return axes;
}

std::string Lifter::has_passes(int axis) {
    if (axis == scope.survivors) return count(axis).text + " > 0";
    const Axis& range = nest_->axis(axis);
    if ((axis == 0 && block_) ||
        nest_->surroundings->is_nonnegative(pool_->canonical(range.stop) - pool_->canonical(range.start) - 1))
        return {};
    return plain(nonempty_test(range)).text;
}

Lifter::Ref Lifter::nonempty_test(const Axis& range) const {
    const Polynomial start = pool_->polynomial(range.start);
    const Polynomial stop = pool_->polynomial(range.stop);
    // `n > 1` for `n - 1 > 0`, and `n > 0` for `n + 1 > 1`.
    const std::int64_t shift =
        stop.constant() || (stop.constant_term() > 0 && !start.constant()) ? 0 : stop.constant_term();
    return pool_->binary(Op::Greater, pool_->from_polynomial(stop - shift), pool_->from_polynomial(start - shift));
}

void Lifter::need_passes(AxisSet axes) {
    for (const int axis : members(axes)) {
        const Scope thinned = std::exchange(scope, {});
        const std::string condition = has_passes(axis);
        scope = thinned;
        if (condition.empty()) continue;
        require((shared_ & only(axis)) != 0);
        add_once(conditions, condition);
    }
}

void Lifter::need_passes_ahead(AxisSet axes) {
    const std::optional<Range> block = std::exchange(block_, std::nullopt);
    need_passes(axes);
    block_ = block;
}

/// With `must_be_ordered`, the stop is no less than the start.
Lifter::Range Lifter::range_of(int axis, bool must_be_ordered) {
    if (axis == 0 && block_) return *block_;
    const Axis& range = nest_->axis(axis);
    Range found{pool_->polynomial(range.start), pool_->polynomial(range.stop)};
    if (!must_be_ordered ||
        nest_->surroundings->is_nonnegative(pool_->canonical(range.stop) - pool_->canonical(range.start)))
        return found;
    if ((shared_ & only(axis)) != 0) {
        need_passes(only(axis));
    } else {
        found.stop = pool_->polynomial(pool_->call("builtins", "max", {range.stop, range.start}));
    }
    return found;
}

Code Lifter::count(int axis) {
    if (axis == scope.survivors) return script_->builtin("len", {scope.counters.begin()->second.text});
    const int step = nest_->axis(axis).step;
    const Range range = range_of(axis, step == 1);
    if (step == 1) return print(range.stop - range.start);
    return script_->builtin(
        "len",
        {script_->builtin("range", {print(range.start).text, print(range.stop).text, std::to_string(step)}).text});
}

Lifted Lifter::lift_counter(int axis) {
    const Side side = anchor_ != nullptr ? anchor_->known->side : Side::Unknown;
    if (const auto found = scope.counters.find(axis); found != scope.counters.end())
        return {.code = found->second, .dims = {scope.survivors}, .side = side};
    const Range range = range_of(axis, true);
    const int step = nest_->axis(axis).step;
    std::vector<std::string> arguments;
    if (range.start != 0 || step != 1) arguments.push_back(print(range.start).text);
    arguments.push_back(print(range.stop).text);
    if (step != 1) arguments.push_back(std::to_string(step));
    arguments.push_back("device=" + device().text);
    Lifted counter{.code = script_->torch("arange", arguments), .dims = {axis}, .side = side};
    if (!names_values) return counter;
    return scope.computed[pool_->index(axis)] = named(counter, nest_->axis(axis).name);
}

/// The slice that takes the elements which a subscript names, in order, if there is one.
std::optional<std::string> Lifter::slice_for(Ref base, int dim, Ref subscript) {
    const int axis = std::countr_zero(subscript->axes);
    const Polynomial::Atom counter = pool_->index(axis)->id;
    const Polynomial value = pool_->polynomial(subscript);
    const std::int64_t stride = value.stride(counter).value_or(0).constant().value_or(0);
    const auto least = bound_of(*nest_, subscript, false);
    const auto greatest = bound_of(*nest_, subscript, true);
    if (stride <= 0 || !least || !greatest || !nest_->surroundings->is_nonnegative(*least) ||
        scope.counters.contains(axis))
        return std::nullopt;

    const bool is_whole_axis = !(axis == 0 && block_) && !base->varies();
    const Ref size = pool_->size(base, dim);
    std::optional<std::int64_t> left_over;
    if (is_whole_axis) left_over = (pool_->canonical(size) - *greatest - 1).constant();
    const Range range =
        range_of(axis, left_over.value_or(-1) < 0 && !nest_->surroundings->is_nonnegative(*greatest + 1));
    const Polynomial first = value.substitute(counter, range.start);
    std::string stop = print(value.substitute(counter, range.stop - 1) + 1).text;
    if (const std::int64_t spare = left_over.value_or(-1); spare >= 0) stop = spare == 0 ? "" : std::to_string(-spare);
    const auto slice = [&] {
        const std::int64_t step = stride * nest_->axis(axis).step;
        return (first == 0 ? "" : print(first).text) + ":" + stop + (step == 1 ? "" : ":" + std::to_string(step));
    };

    if (!stop.empty() && !base->varies() && checks_ranges && !is_in_range(*nest_, base, dim, subscript)) {
        // Another operand's size shows that a slice was cut short, but with another error, or none for one element.
        const bool is_shown = (anchored_ & only(axis)) != 0 && !is_seen_caught(nest_->facts(), nest_->loop());
        if (is_shown && (matched_ & only(axis)) != 0) return slice();
        const Ref whole_stop = nest_->axis(axis).stop;
        const Ref end = pool_->from_polynomial(value.substitute(counter, pool_->polynomial(whole_stop) - 1) + 1);
        const bool can_check = (is_shown || is_shared(axis)) && nest_->axis(axis).step == 1 &&
                               (nest_->value == nullptr || script_->precedes_expression()) &&
                               !may_be_absent(*nest_, base);
        // An index raises where a slice would be cut short.
        if (!can_check) return std::nullopt;
        const bool is_plain = dim == 0 && shared_ == only(axis) && nest_->axis(axis).start->integer() == 0 &&
                              pool_->polynomial(end) == pool_->polynomial(whole_stop);
        if (!is_plain) need_passes_ahead(shared_);
        checks.emplace(plain(end).as(Precedence::BitOr), plain(size).text);
        anchored_ |= only(axis);
    }
    return slice();
}

Lifter::Ref Lifter::conjunction(const Refs& guards) {
    Ref all = nullptr;
    for (const Ref guard : guards) all = all == nullptr ? guard : pool_->binary(Op::And, all, guard);
    return all;
}

void Lifter::select(const Refs& guards, AxisSet also) {
    const bool is_first = scope.counters.empty() && !guards.empty();
    if (const auto found = selections.find({guards, also}); is_first && found != selections.end()) {
        scope = found->second;
        return;
    }
    Ref pending = nullptr;
    for (const Ref guard : conjuncts(guards)) {
        if (pending != nullptr && !is_harmless(*nest_, guard, pending, false))
            select_one(std::exchange(pending, nullptr), also);
        pending = pending == nullptr ? guard : pool_->binary(Op::And, pending, guard);
    }
    if (pending != nullptr) select_one(pending, also);
    if (is_first) selections[{guards, also}] = scope;
}

void Lifter::leave_selection(Scope earlier) {
    const auto is_same = [](const auto& a, const auto& b) {
        return a.first == b.first && a.second.text == b.second.text;
    };
    for (auto& [guards, passes] : selections) {
        if (std::ranges::equal(passes.counters, scope.counters, is_same)) passes = scope;
    }
    scope = std::move(earlier);
}

void Lifter::select_one(Ref guard, AxisSet also) {
    require(guard->varies() && !in_vmap_);
    const Dims dims = members(physical(guard->axes | also) | (scope.counters.empty() ? 0 : only(scope.survivors)));
    // A short test reads best in one line.
    const bool named_before = std::exchange(names_values, names_values && count_parts(guard) > max_parts_in_line);
    const Lifted mask = spread(lift_under(guard, {}), dims);
    names_values = named_before;
    note_size(mask.axes());

    std::vector<std::string> names;
    for (const int axis : dims)
        names.push_back(script_->new_name(axis == scope.survivors ? "kept" : nest_->axis(axis).name));
    const Code positions = script_->torch("where", {mask.code.text});
    script_->write(join(names) + " = " + (names.size() == 1 ? positions.index({"0"}) : positions).text);
    Scope thinned{.guards = scope.guards};
    thinned.guards.push_back(guard);
    for (std::size_t at = 0; at < dims.size(); ++at) {
        const Code position{names[at]};
        if (dims[at] == scope.survivors) {
            for (const auto& [axis, counter] : scope.counters)
                thinned.counters[axis] = script_->name(counter.index({position.text}), nest_->axis(axis).name);
            continue;
        }
        const int step = nest_->axis(dims[at]).step;
        const Polynomial start = range_of(dims[at], false).start;
        const Code scaled = step == 1 ? position : binary_code(Op::Multiply, position, {std::to_string(step)});
        if (start != 0 || step != 1)
            script_->write(position.text + " = " +
                           (start == 0 ? scaled : binary_code(Op::Add, scaled, print(start))).text);
        thinned.counters[dims[at]] = position;
    }
    thinned.survivors = thinned.counters.begin()->first;
    scope = std::move(thinned);
}

}  // namespace gpucheck::fixers
