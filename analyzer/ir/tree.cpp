#include "analyzer/ir/tree.h"

#include <algorithm>
#include <charconv>

namespace gpucheck::ir {

constinit const NodeData Node::absent_data;

Nodes Node::arguments() const {
    if (is(Kind::Launch)) return children(2);
    return is(Kind::Call) ? children(1) : Nodes();
}

Node Node::left() const { return is(Kind::Binary) ? child(0) : Node(); }
Node Node::right() const { return is(Kind::Binary) ? child(1) : Node(); }
Node Node::init() const { return is(Kind::Loop) ? child(4) : Node(); }
Node Node::step() const { return is(Kind::Loop) ? child(5) : Node(); }
Nodes Node::parameters() const { return is(Kind::Function) ? child(0).children() : Nodes(); }
Nodes Node::bases() const { return is(Kind::Class) ? child(0).children() : Nodes(); }

Nodes Node::decorators() const {
    if (is(Kind::Class)) return child(2).children();
    return is(Kind::Function) ? child(3).children() : Nodes();
}

Node Node::target() const {
    switch (kind()) {
    case Kind::Assign:
    case Kind::Loop: return child(0);
    case Kind::Scope:
    case Kind::Handler: return child(1);
    default: return {};
    }
}

Node Node::value() const {
    switch (kind()) {
    case Kind::Assign:
    case Kind::Parameter:
    case Kind::Pair: return child(1);
    case Kind::Jump:
    case Kind::Keyword:
    case Kind::Splat:
    case Kind::Unary:
    case Kind::Cast:
    case Kind::Yield:
    case Kind::Scope: return child(0);
    default: return {};
    }
}

Node Node::type() const {
    switch (kind()) {
    case Kind::Assign: return child(2);
    case Kind::Parameter:
    case Kind::Handler: return child(0);
    case Kind::Function:
    case Kind::Cast: return child(1);
    default: return {};
    }
}

Node Node::body() const {
    switch (kind()) {
    case Kind::Try: return child(0);
    case Kind::Class:
    case Kind::Conditional:
    case Kind::If: return child(1);
    case Kind::Function:
    case Kind::Loop:
    case Kind::Scope:
    case Kind::Handler: return child(2);
    default: return {};
    }
}

Node Node::otherwise() const {
    if (is(Kind::Loop)) return child(3);
    return is(Kind::If) || is(Kind::Conditional) || is(Kind::Try) ? child(2) : Node();
}

Node Node::positional(std::size_t position) const {
    for (const Node passed : arguments()) {
        if (passed.is(Kind::Keyword) || passed.is(Kind::Splat)) break;
        if (position-- == 0) return passed;
    }
    return {};
}

Node Node::keyword(std::string_view wanted) const {
    for (const Node passed : arguments()) {
        if (passed.is(Kind::Keyword) && passed.name() == wanted) return passed.value();
    }
    return {};
}

Node Node::argument(std::size_t position, std::string_view wanted) const {
    const Node named = keyword(wanted);
    return named ? named : positional(position);
}

bool Node::has_splat() const {
    return std::ranges::any_of(arguments(), [](Node passed) { return passed.is(Kind::Splat); });
}

Node Node::enclosing(Kind wanted) const {
    for (Node above = parent(); above; above = above.parent()) {
        if (above.is(wanted)) return above;
        if (above.is(Kind::Function)) break;
    }
    return {};
}

Node Node::function_or_root() const {
    const Node function = enclosing(Kind::Function);
    return function || tree_ == nullptr ? function : tree_->root();
}

Node Node::statement() const {
    Node found;
    for (Node at = *this; at && !(found && at.is(Kind::Function)); at = at.parent()) {
        if (at.is(Kind::Comprehension)) found = {};
        if (!found && at.parent().is(Kind::Block)) found = at;
    }
    return found;
}

std::optional<std::int64_t> Node::integer() const {
    const bool negated = is(Kind::Unary, Op::Negate);
    const Node literal = negated ? value() : *this;
    if (!literal.is(Kind::Literal, Op::Int)) return std::nullopt;
    const std::string_view digits = literal.name().str();
    std::int64_t number = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc()) return std::nullopt;
    return negated ? -number : number;
}

Span Node::header() const {
    const Node block = body();
    if (!block.is(Kind::Block) || has(Flag::Macro)) return span();
    const Source& source = *tree_->source;
    Span head{span().begin, span().begin};
    for (const Node part : children()) {
        const bool in_head = part && part != block && part.span().end <= block.span().begin;
        if (in_head) head.end = std::max(head.end, part.span().end);
    }
    const std::uint32_t line_end = source.line(source.line_of(head.begin)).end;
    if (head.size() == 0) return has(Flag::Synthetic) ? span() : Span{head.begin, std::min(line_end, span().end)};
    head.end = std::min(head.end, line_end);
    if (tree_->language == Language::Cpp && source.text().substr(head.end, 1) == ")") ++head.end;
    return head;
}

bool same_code(Node a, Node b) {
    return std::ranges::equal(a.subtree(), b.subtree(), [](Node x, Node y) {
        const auto both_or_neither = [](Node p, Node q) { return static_cast<bool>(p) == static_cast<bool>(q); };
        const bool by_text = x.is(Kind::Opaque) || x.is(Kind::Format) || (x.is(Kind::Literal) && !x.name());
        return x.kind() == y.kind() && x.op() == y.op() && x.name() == y.name() &&
               x.has(Flag::Chained) == y.has(Flag::Chained) && (!by_text || x.text() == y.text()) &&
               std::ranges::equal(x.children(), y.children(), both_or_neither);
    });
}

}  // namespace gpucheck::ir
