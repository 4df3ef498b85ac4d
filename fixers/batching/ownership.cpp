#include "fixers/batching/ownership.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/facts/arguments.h"
#include "analyzer/facts/control.h"
#include "analyzer/flow/calls.h"
#include "analyzer/flow/operations.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/flow/variables.h"
#include "analyzer/library/words.h"

namespace gpucheck::fixers {
namespace {

using facts::Facts;
using ir::Kind;
using ir::Node;
using ir::Op;

bool owns_result(const Frame& frame, Node call, unsigned depth) {
    const Facts& facts = *frame.facts;
    const Node callee = call.callee();
    if (flow::calls_module(facts, call) || facts.value(callee).is(facts::ValueKind::Class)) return true;
    const flow::Callees callees = flow::callees_of(facts, call, flow::Mode::May);
    if (!callees.functions.empty())
        return std::ranges::all_of(callees.functions, [&](const facts::Definition& function) {
            const Frame inner = frame.entering(call, function, depth);
            return !function.facts->is_cached(function.facts->function(function.function.body())) &&
                   std::ranges::all_of(function.function.body().subtree(), [&](Node node) {
                       return !node.is(Kind::Jump, Op::Return) || inner.owns(node.value(), depth / 2);
                   });
        });
    if (library::lists("list dict set sorted copy clone deepcopy convert split", callee.name().str()) ||
        flow::gives_new_memory(facts, call) || facts.does(call, facts::Effect::Decode))
        return true;
    if (callee.is(Kind::Member) && !facts.value(callee.object()).is(facts::ValueKind::Api))
        return frame.owns(callee.object(), depth);
    return !flow::passes_operands_on(facts, call) || frame.owns(call.positional(0), depth);
}

bool owns_definition(const Frame& frame, Node definition, unsigned depth) {
    if (definition.is(Kind::Parameter)) {
        const auto found = std::ranges::find(frame.passed, definition, &Passed::parameter);
        return found != frame.passed.end() && found->is_own;
    }
    const Node binder = flow::binder_of(definition);
    if (binder == frame.loop) return frame.owns_item;
    if (!frame.scope.contains(definition)) return false;
    if (binder.is(Kind::Loop)) return frame.owns(binder.iterable(), depth);
    // What `+=` changes was judged where it stands.
    if (!binder.is(Kind::Assign, Op::None)) return true;
    const Node given = flow::given_to(definition);
    return frame.owns(given ? given : binder.value(), depth);
}

/// Whether a variable or an attribute has a value whatever branches were taken.
bool always_exists(const Facts& facts, Node place) {
    const flow::Sites stores = flow::stores_of(facts, place, flow::Mode::May);
    return stores && std::ranges::any_of(*stores, [&](const facts::Site& store) {
               return !facts::is_optional(*store.facts, store.node) &&
                      (!store.node.is(Kind::Member) || store.node.function_or_root().name() == "__init__");
           });
}

/// Whether a name with no value in its function means the same at the loop.
bool is_seen_from(Node name, Node loop) {
    const Node function = loop.enclosing(Kind::Function);
    const auto shadows = [&](Node node) {
        return node.name() == name.name() && (node.is(Kind::Parameter) || flow::binder_of(node));
    };
    const bool is_nested = name.function_or_root().enclosing(Kind::Function) || function.enclosing(Kind::Function);
    return &name.tree() == &loop.tree() &&
           (function.contains(name) || (!is_nested && std::ranges::none_of(function.subtree(), shadows)));
}

}  // namespace

Frame Frame::entering(Node call, const facts::Definition& callee, unsigned depth) const {
    Frame inner{.facts = callee.facts,
                .scope = callee.function.body(),
                .loop = loop,
                .is_optional = is_optional || facts::is_optional(*facts, call, scope),
                .is_network = is_network || callee.function.name() == "forward"};
    const auto pass = [&](Node parameter, Node given) {
        if (parameter)
            inner.passed.push_back(
                {parameter, owns(given, depth), inner.is_network ? "" : path_of(given, inner.is_optional)});
    };
    if (callee.function.name() == "__init__") {
        inner.passed.push_back({callee.function.parameters()[0], true, {}});
    } else if (flow::takes_receiver(callee.function)) {
        const Node named = call.is(Kind::Call) ? call.callee() : call;
        pass(callee.function.parameters()[0], named.name() == callee.function.name() ? named.object() : named);
    }
    for (const Node argument : call.arguments()) {
        const Node given = facts::passed_value(argument);
        pass(flow::parameter_for(*facts, call, given, callee.function), given);
    }
    return inner;
}

bool Frame::owns(Node expression, unsigned depth) const {
    if (!expression) return true;
    if (depth == 0) return false;
    const auto owns_part = [&](Node part) { return owns(part, depth - 1); };
    switch (expression.kind()) {
    case Kind::Member:
    case Kind::Index: return owns_part(expression.object());
    case Kind::Call: return owns_result(*this, expression, depth - 1);
    case Kind::Conditional: return owns_part(expression.body()) && owns_part(expression.otherwise());
    case Kind::Binary:
        return (expression.op() != Op::Or && expression.op() != Op::And) ||
               std::ranges::all_of(expression.children(), owns_part);
    case Kind::Name: {
        const std::vector<Node> definitions = facts->definitions(expression);
        return !definitions.empty() && std::ranges::all_of(definitions, [&](Node definition) {
            // `x = x.to(device)` in a loop adds nothing to where `x` comes from.
            return flow::binder_of(definition).value().contains(expression) ||
                   owns_definition(*this, definition, depth - 1);
        });
    }
    default: return !expression.is(Kind::Opaque);
    }
}

std::string Frame::path_of(Node expression, bool may_be_skipped, unsigned depth) const {
    if (depth == 0) return {};
    if (expression.is(Kind::Call)) {
        const bool hands_on =
            flow::is_method(expression, "eval to cuda") || facts->api_name(expression) == "gpu_batching.fast_decoder";
        const Node inner =
            expression.callee().is(Kind::Member) ? expression.callee().object() : expression.positional(0);
        return hands_on ? path_of(inner, may_be_skipped, depth - 1) : "";
    }
    if (expression.is(Kind::Member) || (expression.is(Kind::Index) && expression.child(1).is(Kind::Literal))) {
        const std::string owner = path_of(expression.object(), may_be_skipped, depth - 1);
        if (owner.empty() || (may_be_skipped && !always_exists(*facts, expression))) return {};
        return expression.is(Kind::Member) ? fmt::format("{}.{}", owner, expression.name().str())
                                           : fmt::format("{}[{}]", owner, expression.child(1).text());
    }
    if (!expression.is(Kind::Name)) return {};
    const std::vector<Node> definitions = facts->definitions(expression);
    const auto is_inside = [&](Node definition) { return loop.contains(definition); };
    const bool is_from_before = loop.contains(expression) ? std::ranges::none_of(definitions, is_inside)
                                                          : definitions.empty() && is_seen_from(expression, loop);
    if (is_from_before)
        return may_be_skipped && !always_exists(*facts, expression) ? "" : std::string(expression.text());
    if (definitions.size() != 1) return {};
    const auto found = std::ranges::find(passed, definitions[0], &Passed::parameter);
    return found != passed.end() ? found->path : path_of(flow::given_to(definitions[0]), may_be_skipped, depth - 1);
}

}  // namespace gpucheck::fixers
