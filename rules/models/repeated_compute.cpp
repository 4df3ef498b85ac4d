#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#include "analyzer/facts/arguments.h"
#include "analyzer/flow/hooks.h"
#include "analyzer/flow/invariance.h"
#include "analyzer/flow/passes.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/models/repeats.h"
#include "analyzer/models/uses.h"
#include "fixers/models/less_work.h"
#include "rules/check.h"
#include "rules/models/rebuilt_tables.h"

namespace gpucheck::rules {
namespace {

using facts::Site;

/// Whether every network that a call runs has autograd off, and so, it is taken, dropout too.
bool only_evaluates(const Facts& facts, Node call) {
    if (facts.always(call, Context::NoGrad)) return true;
    return !flow::Execution(facts, {call}, flow::Mode::May).any([](const Facts& home, Node node) {
        return models::runs_network(home, node) && !home.sometimes(node, Context::Forward) &&
               !models::is_inference(home, node);
    });
}

/// A scope inside `outer` may switch an adapter off, or steer the network.
bool is_under_unknown_scope(const Facts& facts, Node node, Node outer) {
    for (Node scope = node.enclosing(Kind::Scope); outer.contains(scope); scope = scope.enclosing(Kind::Scope)) {
        if (!facts.own_effects(scope.child(0)).has({Effect::NoGrad, Effect::Autocast})) return true;
    }
    return false;
}

/// A loop that goes through values, unlike one that repeats to time, to warm up or to sample.
bool is_sweep(const Facts& facts, Node loop) {
    const auto is_computed_with = [&](Node use) {
        const Node user = flow::consumer_of(use);
        const bool counts = user.is(Kind::Binary) && (ir::is_comparison(user.op()) || user.op() == Op::Modulo);
        const bool labels = user.is(Kind::Format) || user.parent().is(Kind::Format) || facts.is(user, Tag::Formats);
        return !facts.value(use).has(Trait::Counter) || (!counts && !labels);
    };
    const auto is_used = [&](Node name) { return std::ranges::any_of(facts.uses(name), is_computed_with); };
    return loop.iterable() && std::ranges::any_of(loop.target().subtree(), is_used) &&
           !cost::trips(facts, loop).at_most(2);
}

bool check_in_loop(const Facts& facts, Node call, Node loop, Report& report) {
    const facts::Passes passes(facts, loop);
    const bool is_helper = !facts.does(call, Effect::RunsModel);
    if (!is_sweep(facts, loop) || passes.varies(is_helper ? call.callee() : call) ||
        facts::is_optional(facts, call, loop) || is_under_unknown_scope(facts, call, loop))
        return false;
    const models::Invariants invariants(facts, loop);
    std::vector<Node> varying;
    for (const Node argument : call.arguments()) {
        if (!invariants.holds(argument)) varying.push_back(facts::passed_value(argument));
    }
    const Site pass = varying.empty() ? Site{&facts, call} : models::pass_independent_of(facts, call, varying);
    if (!pass.node || !invariants.holds(call.callee()) || !only_evaluates(*pass.facts, pass.node)) return false;
    if (is_under_unknown_scope(*pass.facts, pass.node, pass.node.function_or_root())) return false;
    if (const Node change = models::disturbance_in(facts, {loop})) {
        report.skip(call, fmt::format("{} may change its result between the iterations", quote(change)));
        return false;
    }
    cost::Work wasted = cost::work(*pass.facts, pass.node);
    for (Node inner = pass.node != call ? facts::repeating_loop(pass.node) : Node(); inner;
         inner = facts::repeating_loop(inner))
        wasted = wasted * cost::trips(*pass.facts, inner);
    Draft& draft =
        pass.node == call
            ? report.add(call,
                         fmt::format("{} gives the same result in each iteration of the loop over {}", quote(call),
                                     quote(loop.iterable())),
                         "Compute it once, outside that loop")
            : report.add(call,
                         fmt::format("{} runs {} on the same inputs in each iteration of the loop over {}",
                                     quote(call.callee()), quote(pass.node.callee()), quote(loop.iterable())),
                         "Run the network once, before the loop, and pass its result in");
    draft.saves(wasted).because(loop, "the inputs and the weights stay the same in this loop");
    if (pass.node != call) draft.because(pass.location(), fmt::format("this does not depend on {}", quote(varying[0])));
    if (pass.node == call) draft.fix([&] { return fixers::compute_before_loop(facts, call, loop); });
    return true;
}

/// The statements from one that holds a call to one that holds a later call, if the first always runs before it.
std::vector<Node> statements_between(const Facts& facts, Node first, Node second) {
    Node start = first.statement();
    while (start.parent().parent().is(Kind::Scope) && !start.parent().contains(second)) start = start.parent().parent();
    const Node end = flow::statement_in(start.parent(), second);
    std::vector<Node> between;
    if (!end || facts::is_optional(facts, first, start.parent()) ||
        facts::repeating_loop(first) != facts::repeating_loop(second))
        return between;
    for (const Node statement : start.parent().children()) {
        if (!statement.precedes(start) && !end.precedes(statement)) between.push_back(statement);
    }
    return between;
}

void check_twice(const Facts& facts, Node first, Node second, Report& report) {
    const std::vector<Node> between = statements_between(facts, first, second);
    if (between.empty() || first.statement() == first || second.statement() == second ||
        first.statement() == second.statement())
        return;
    const Node block = between.front().parent();
    const auto changes = [&](Node argument) {
        const Node given = argument.is(Kind::Splat) ? argument.value() : facts::passed_value(argument);
        return flow::change_until(facts, given, second.statement(), flow::Mode::May) > flow::Change::Unproven;
    };
    const auto switches = [&](Node statement) {
        return std::ranges::any_of(statement.subtree(), [&](Node node) {
            return facts.does(node, {Effect::EvalMode, Effect::Autocast, Effect::Clock});
        });
    };
    // A network that is seen to have no dropout repeats itself in training too.
    const bool has_no_dropout = !facts.targets(first).empty() && !facts.effects(first).has(Effect::Random) &&
                                !facts.program().tags.has({Tag::Stateful, Tag::Pretrained});
    if (facts.always(first, Context::NoGrad) != facts.always(second, Context::NoGrad) ||
        (!has_no_dropout && !only_evaluates(facts, first)) || std::ranges::any_of(first.arguments(), changes) ||
        std::ranges::any_of(between, switches) || is_under_unknown_scope(facts, first, block) ||
        is_under_unknown_scope(facts, second, block) || models::disturbance_in(facts, between) ||
        (!first.callee().is(Kind::Member) && !flow::names_the_same_at(facts, first.callee(), second.statement())))
        return;
    report
        .add(second, fmt::format("{} runs the network again, on the same inputs and weights", quote(second)),
             "Keep the first result")
        .saves(cost::work(facts, second))
        .because_hot()
        .because(first, "it first runs here")
        .fix([&] { return fixers::reuse_result(facts, first, second); });
}

}  // namespace

void check_repeated_compute(const Facts& facts, Report& report) {
    constexpr std::size_t nearby = 8;
    std::vector<Node> earlier;
    Node last_function;
    Node last_reported;
    for (const Node call : facts.all(Kind::Call)) {
        const Node function = facts.is(call, Tag::Factory) ? call.enclosing(Kind::Function) : Node();
        if (function && function != last_function && facts.is_hot(call) && facts.sometimes(call, Context::Forward) &&
            !facts.is_cached(facts.function(call))) {
            report_rebuilt_table(facts, function, report);
            last_function = function;
        }
        // A hook may give the network other inputs, or take other outputs, on each call.
        if (!models::leads_to_network(facts, call) || call.arguments().empty() || flow::may_have_hooks(facts)) continue;
        // One finding speaks for the calls of one function in a loop.
        bool is_reported = facts.sometimes(call, Context::Forward) ||
                           (facts::repeating_loop(last_reported) == facts::repeating_loop(call) &&
                            ir::same_code(last_reported.callee(), call.callee()));
        for (Node loop = facts::repeating_loop(call); loop && !is_reported; loop = facts::repeating_loop(loop)) {
            is_reported =
                !facts.effects(loop).has({Effect::Step, Effect::Backward}) && check_in_loop(facts, call, loop, report);
            if (is_reported) last_reported = call;
        }
        const auto first = std::ranges::find_if(earlier, [&](Node other) {
            return other.function_or_root() == call.function_or_root() && ir::same_code(other, call);
        });
        if (first != earlier.end() && facts.is_hot(call)) check_twice(facts, *first, call, report);
        if (earlier.size() == nearby) earlier.erase(earlier.begin());
        earlier.push_back(call);
    }
}

}  // namespace gpucheck::rules
