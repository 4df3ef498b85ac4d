// Definitions and uses of local variables.

#include <algorithm>
#include <array>

#include "analyzer/facts/facts.h"
#include "analyzer/ir/number_map.h"

namespace gpucheck::facts {

using ir::Kind;
using ir::Node;
using ir::Op;

namespace {

bool is_augmented_target(Node name) {
    return name.parent().is(Kind::Assign) && name.parent().op() != Op::None && name.parent().target() == name;
}

}  // namespace

/// The Bind terms that reach a read. `changed` is set if the value may have been changed in place on the way.
std::vector<TermId> Facts::bindings(TermId read, bool& changed) const {
    const auto binds = [](const Term& term) { return term.kind == TermKind::Bind && term.op != Op::Is; };
    if (!read || summary().terms[read.index].kind == TermKind::Variable) return {};
    if (binds(summary().terms[read.index])) return {read};
    std::vector<TermId> found;
    std::vector<TermId> waiting{read};
    ir::NumberMap<bool> seen;
    while (!waiting.empty()) {
        const TermId id = waiting.back();
        waiting.pop_back();
        if (!id || !seen.try_emplace(id.index).second) continue;
        const Term& term = summary().terms[id.index];
        const std::span<const TermId> operands = summary().operands_of(term);
        if (binds(term)) {
            found.push_back(id);
        } else if (term.kind == TermKind::Merge) {
            waiting.insert(waiting.end(), operands.begin(), operands.end());
        } else if (term.kind != TermKind::Variable && !operands.empty()) {
            changed = changed || term.kind != TermKind::Bind;
            waiting.push_back(operands[0]);
        }
    }
    std::ranges::sort(found);
    return found;
}

std::vector<Node> Facts::definitions(Node name) const {
    if (!name.is(Kind::Name) || &name.tree() != tree_) return {};
    TermId read = local_->term_of[name.id().index];
    // The target of `x += y` has the new binding as its term, and the old one as the sum's first operand.
    if (is_augmented_target(name) && local_->term_of[name.parent().id().index])
        read = summary().operands_of(summary().terms[local_->term_of[name.parent().id().index].index])[0];
    bool changed = false;
    std::vector<Node> found;
    for (const TermId bind : bindings(read, changed)) found.push_back(tree_->node(local_->node_of_term[bind.index]));
    return found;
}

const std::vector<Node>& Facts::uses(Node definition) const {
    const Node scope = definition.function_or_root();
    const auto [entry, is_new] = uses_.try_emplace(scope.id().index);
    auto& by_definition = entry->second;
    for (const Node name : is_new ? scope.subtree() : ir::Nodes()) {
        if (!name.is(Kind::Name)) continue;
        for (const Node source : definitions(name)) {
            if (source != name || is_augmented_target(name)) by_definition[source.id().index].push_back(name);
        }
    }
    return by_definition[definition.id().index];
}

Node Facts::resolve(Node node) const {
    for (unsigned depth = 0; node.is(Kind::Name) && &node.tree() == tree_ && depth < 16; ++depth) {
        bool changed = false;
        const std::vector<TermId> found = bindings(local_->term_of[node.id().index], changed);
        const Node target = found.size() == 1 && !changed ? tree_->node(local_->node_of_term[found[0].index]) : Node();
        const Node pattern = target.parent().is(Kind::Collection) ? target.parent() : target;
        const Node assign = pattern.parent();
        if (!assign.is(Kind::Assign, Op::None) || assign.target() != pattern) break;
        // With no first value, `x = x + 1` in a loop is all that reaches its own `x`.
        if (!assign.value().precedes(node)) break;
        if (pattern == target) {
            node = assign.value();
            continue;
        }
        // `a, b = x, y`
        const ir::Nodes parts = pattern.children();
        const auto is_splat = [](Node part) { return part.is(Kind::Splat); };
        if (!assign.value().is(Kind::Collection) || assign.value().children().size() != parts.size() ||
            std::ranges::any_of(parts, is_splat) || std::ranges::any_of(assign.value().children(), is_splat))
            break;
        node = assign.value().child(
            static_cast<std::size_t>(std::ranges::distance(parts.begin(), std::ranges::find(parts, target))));
    }
    return node;
}

bool Facts::is_private(Node name) const {
    if (!name.is(Kind::Name) || name.has(ir::Flag::NonLocal) || definitions(name).empty()) return false;
    const Node scope = name.function_or_root();
    const auto any_in_scope = [&](ir::Symbol wanted, auto matches) {
        const std::vector<Node>& all = named(wanted);
        const auto first = std::ranges::lower_bound(all, scope.id(), {}, &Node::id);
        const auto last = std::partition_point(first, all.end(), [&](Node other) { return scope.contains(other); });
        return std::any_of(first, last, [&](Node other) { return other.is(Kind::Name) && matches(other); });
    };
    static const std::array reflection{ir::Symbol("locals"), ir::Symbol("globals"), ir::Symbol("eval"),
                                       ir::Symbol("exec")};
    return std::ranges::none_of(reflection,
                                [&](ir::Symbol builtin) { return any_in_scope(builtin, [](Node) { return true; }); }) &&
           !any_in_scope(name.name(), [&](Node other) {
               return other.parent().is(Kind::Global) ||
                      (function(other) != function(name) && definitions(other).empty());
           });
}

}  // namespace gpucheck::facts
