#include "fixers/vectorize/variables.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/facts/nest/memory.h"
#include "analyzer/facts/passes.h"
#include "analyzer/library/words.h"
#include "fixers/vectorize/script.h"

namespace gpucheck::fixers {

using ir::Kind;
using ir::Node;

bool is_assigned_in(Node loop, std::string_view text) {
    return std::ranges::any_of(loop.subtree(),
                               [&](Node node) { return facts::is_target(node) && node.text() == text; });
}

bool is_place(const facts::Facts& facts, Node node) {
    return node.is(Kind::Name) ||
           (node.is(Kind::Member) && facts.targets(node).empty() && is_place(facts, node.object()));
}

bool is_set_before(Node loop, std::string_view name) {
    return std::ranges::any_of(loop.parent().children(), [&](Node other) {
        return other.is(Kind::Assign) && other.precedes(loop) && is_assigned_in(other, name);
    });
}

bool is_seen_after(const facts::Facts& facts, Node loop, const std::vector<Node>& targets) {
    const auto can_tell = [&](Node use) {
        return !loop.contains(use) && !library::lists("float int", facts.api_name(use.parent()));
    };
    return std::ranges::any_of(targets, [&](Node target) {
        return !target.enclosing(Kind::Comprehension) &&
               (!facts.is_private(target) || std::ranges::any_of(facts.uses(target), can_tell));
    });
}

bool is_worth_a_copy(Node loop, Node subscript) {
    const auto varies = [&](Node part) { return part.is(Kind::Name) && is_assigned_in(loop, part.text()); };
    return subscript.integer() || !loop.enclosing(Kind::Loop) || std::ranges::any_of(subscript.subtree(), varies);
}

void require_apart(const facts::Facts& facts, Node loop, Node changed, Node other, std::set<std::string>& assumptions) {
    if (changed == other) return;
    const nest::Overlap found = nest::overlap(facts, loop, changed, other);
    require(found != nest::Overlap::Likely);
    const auto [first, second] = std::minmax({changed.text(), other.text()});
    if (found == nest::Overlap::Unknown)
        assumptions.insert(fmt::format("`{}` and `{}` share no memory", first, second));
}

}  // namespace gpucheck::fixers
