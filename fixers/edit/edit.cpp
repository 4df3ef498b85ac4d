#include "fixers/edit/edit.h"

#include <algorithm>
#include <utility>

#include "fixers/edit/layout.h"

namespace gpucheck::fixers {

using ir::Flag;
using ir::Kind;
using ir::Node;
using ir::Op;

namespace {

Precedence tighter(Precedence precedence) { return static_cast<Precedence>(static_cast<int>(precedence) + 1); }

/// What an expression needs to stand where a node does, without parentheses of its own.
Precedence needed_at(Node node) {
    const Node parent = node.parent();
    if (node.has(Flag::Parenthesized)) return Precedence::Tuple;
    if (parent.object() == node || parent.callee() == node) return Precedence::Postfix;
    switch (parent.kind()) {
    case Kind::Binary: {
        const bool groups_left = parent.op() != Op::Power && !ir::is_comparison(parent.op());
        const Precedence own = precedence_of(parent.op());
        return groups_left && parent.left() == node ? own : tighter(own);
    }
    case Kind::Unary:
    case Kind::Cast: return precedence_of(parent);
    case Kind::Splat: return Precedence::BitOr;
    case Kind::Conditional:
    case Kind::Format: return Precedence::Or;
    default: return parent.has(Flag::Synthetic) ? Precedence::Or : Precedence::Lambda;
    }
}

bool needs_parentheses(Node node, Precedence needed) {
    const Precedence own = precedence_of(node);
    // C++ gives the bitwise operators a looser grip than comparisons.
    const bool ranked_apart = node.tree().language == ir::Language::Cpp && own >= Precedence::BitOr &&
                              own <= Precedence::BitAnd && needed >= Precedence::Comparison;
    const bool leans_on_parentheses = node.has(Flag::Parenthesized) && own != Precedence::Postfix &&
                                      node.text().find_first_of("\r\n") != std::string_view::npos;
    return own < needed || ranked_apart || leans_on_parentheses;
}

}  // namespace

Change combine(const std::vector<Change>& changes) {
    Edits all;
    for (const Change& change : changes) {
        if (!change) return std::nullopt;
        all.insert(all.end(), change->begin(), change->end());
    }
    std::ranges::stable_sort(all, {}, &Edit::span);
    Edits joined;
    for (Edit& edit : all) {
        if (!joined.empty() && edit.span.begin < joined.back().span.end) return std::nullopt;
        if (joined.empty() || edit.span != joined.back().span) {
            joined.push_back(std::move(edit));
        } else if (edit.text != joined.back().text || edit.text.find("import ") == std::string::npos) {
            joined.back().text += edit.text;
        }
    }
    return joined;
}

bool touches(const Edits& edits, Node node) {
    return std::ranges::any_of(edits, [&](const Edit& edit) {
        return edit.span.begin < node.span().end && node.span().begin < edit.span.end;
    });
}

bool is_editable(Node node) { return node && !node.has({Flag::Macro, Flag::Synthetic}); }

Change replace(Node node, std::string text) {
    if (!is_editable(node)) return std::nullopt;
    for (const ir::Span comment : comments_in(node.tree(), node.span())) {
        if (text.find(node.tree().source->text(comment)) == std::string::npos) return std::nullopt;
    }
    return Edits{{node.span(), std::move(text)}};
}

Change replace(Node node, std::string text, Precedence precedence) {
    return replace(node, precedence < needed_at(node) ? "(" + text + ")" : std::move(text));
}

Change surround(Node node, std::string before, std::string after) {
    if (!is_editable(node)) return std::nullopt;
    const ir::Span span = node.span();
    Edits edits;
    if (!before.empty()) edits.push_back({{span.begin, span.begin}, std::move(before)});
    if (!after.empty()) edits.push_back({{span.end, span.end}, std::move(after)});
    return edits;
}

Change append(Node node, std::string_view postfix) {
    if (!is_editable(node)) return std::nullopt;
    if (precedence_of(node) != Precedence::Postfix && !node.has(Flag::Parenthesized))
        return surround(node, "(", ")" + std::string(postfix));
    const std::uint32_t end = outer_span(node).end;
    return Edits{{{end, end}, std::string(postfix)}};
}

Precedence precedence_of(Op op) {
    switch (op) {
    case Op::Comma: return Precedence::Tuple;
    case Op::Or: return Precedence::Or;
    case Op::And: return Precedence::And;
    case Op::Not: return Precedence::Not;
    case Op::BitOr: return Precedence::BitOr;
    case Op::BitXor: return Precedence::BitXor;
    case Op::BitAnd: return Precedence::BitAnd;
    case Op::ShiftLeft:
    case Op::ShiftRight: return Precedence::Shift;
    case Op::Add:
    case Op::Subtract: return Precedence::Sum;
    case Op::Multiply:
    case Op::Divide:
    case Op::FloorDivide:
    case Op::Modulo:
    case Op::MatMul: return Precedence::Product;
    case Op::Power: return Precedence::Power;
    default: return op >= Op::Less && op <= Op::NotIn ? Precedence::Comparison : Precedence::Unary;
    }
}

Precedence precedence_of(Node node) {
    const bool cpp = node && node.tree().language == ir::Language::Cpp;
    switch (node.kind()) {
    case Kind::Binary: return precedence_of(node.op());
    case Kind::Unary: return cpp ? Precedence::Unary : precedence_of(node.op());
    case Kind::Cast: return node.text().starts_with('(') ? Precedence::Unary : Precedence::Postfix;
    case Kind::Conditional: return Precedence::Conditional;
    case Kind::Function: return Precedence::Lambda;
    case Kind::Literal: return node.op() == Op::Int ? Precedence::Power : Precedence::Postfix;
    case Kind::Collection: {
        const bool bare =
            node.op() == Op::Tuple && node.child(0) && outer_span(node.child(0)).begin == node.span().begin;
        return bare ? Precedence::Tuple : Precedence::Postfix;
    }
    case Kind::Assign:
    case Kind::Yield:
    case Kind::Opaque: return Precedence::Tuple;
    default: return Precedence::Postfix;
    }
}

std::string text_as(Node node, Precedence needed) {
    const std::string text(node.text());
    return node && needs_parentheses(node, needed) ? "(" + text + ")" : text;
}

}  // namespace gpucheck::fixers
