#include "analyzer/facts/intent.h"

#include <algorithm>

#include "analyzer/facts/naming.h"

namespace gpucheck::facts {
namespace {

using ir::Kind;
using ir::Node;

constexpr std::string_view offloading = "offload offloads offloaded offloading";

std::string_view trailing_comment(const Facts& facts, Node node) {
    const std::vector<ir::Span>& comments = facts.tree().comments;
    const auto next = std::ranges::lower_bound(comments, node.span().end, {}, &ir::Span::begin);
    const bool is_beside =
        next != comments.end() && facts.source().line_of(next->begin) == facts.source().line_of(node.span().end);
    return is_beside ? facts.source().text(*next) : std::string_view();
}

}  // namespace

bool is_opted_into(const Facts& facts, Node node, std::string_view words) {
    for (Node branch = node.enclosing(Kind::If); branch; branch = branch.enclosing(Kind::If)) {
        const auto is_setting = [&](Node part) {
            return has_word(spelled_name(part), words) && facts.value(part).integer(true) != 1;
        };
        if (branch.body().contains(node) && std::ranges::any_of(branch.condition().subtree(), is_setting)) return true;
    }
    return false;
}

bool offloads_on_purpose(const Facts& facts, Node node) {
    const Node function = node.enclosing(Kind::Function);
    return has_word(function.name().str(), offloading) ||
           has_word(function.enclosing(Kind::Class).name().str(), offloading) ||
           is_opted_into(facts, node, offloading) || has_word(trailing_comment(facts, node), offloading);
}

}  // namespace gpucheck::facts
