#include <algorithm>
#include <utility>

#include "analyzer/summary/summarizer.h"

namespace gpucheck::facts {

using ir::Flag;
using ir::Kind;
using ir::Node;
using ir::Op;

namespace {

constexpr std::size_t max_items = 32;
constexpr std::size_t max_text = 64;

}  // namespace

Node changed_by(Node call) {
    if (!call.is(Kind::Call) || !call.callee().is(Kind::Member)) return {};
    Node place = call.callee().object();
    while (place.is(Kind::Index) || (place.is(Kind::Call) && place.callee().is(Kind::Member))) {
        place = place.is(Kind::Index) ? place.object() : place.callee().object();
    }
    const bool is_receiver = place.is(Kind::Name) && (place.name() == "self" || place.name() == "this");
    return (place.is(Kind::Name) && !is_receiver) || place.is(Kind::Member) ? place : Node();
}

Node addressed(Node argument) {
    while (argument.is(Kind::Cast)) argument = argument.value();
    return argument.is(Kind::Unary, Op::AddressOf) ? argument.value() : Node();
}

Summarizer::Terms Summarizer::expressions(ir::Nodes nodes) {
    Terms terms;
    terms.reserve(nodes.size() + 1);
    for (const Node node : nodes) terms.push_back(expression(node));
    return terms;
}

TermId Summarizer::expression(Node node) {
    if (!node) return {};
    const TermId term = evaluate(node);
    note(node, term);
    return term;
}

TermId Summarizer::test(Node node) {
    const TermId value = expression(node);
    if (!value || node.is(Kind::Binary, Op::Is) || node.is(Kind::Binary, Op::IsNot)) return value;
    add(TermKind::Test, node, {value});
    return value;
}

TermId Summarizer::guarded(Node node, Node condition, bool outcome) {
    const RegionId outer = region_;
    open_guard(guard_for(condition, outcome, {}), condition);
    const TermId term = expression(node);
    region_ = outer;
    return term;
}

TermId Summarizer::evaluate(Node node) {
    const auto plain = [&](TermKind kind) { return add(kind, node, expressions(node.children())); };
    switch (node.kind()) {
    case Kind::Name: expressions(node.children()); return read(node);
    case Kind::Literal: {
        const ir::Symbol text = node.name().str().size() <= max_text ? node.name() : ir::Symbol();
        TermId& shared = shared_[std::uint64_t{static_cast<std::uint8_t>(node.op())} << 32U | text.number()];
        if (!shared) shared = named(add(TermKind::Literal, node), text, node.op());
        return shared;
    }
    case Kind::Format: {
        const std::string_view start =
            node.text().substr(std::min(node.text().find_first_of("\"'") + 1, node.text().size()), 5);
        return named(plain(TermKind::Format), ir::Symbol(start));
    }
    case Kind::Member: return add(TermKind::Attribute, node, {expression(node.object())});
    case Kind::Index: return plain(TermKind::Index);
    case Kind::Slice: return plain(TermKind::Slice);
    case Kind::Keyword: return plain(TermKind::Keyword);
    case Kind::Splat: return plain(TermKind::Splat);
    case Kind::Unary: return plain(TermKind::Unary);
    case Kind::Type: return add(TermKind::Type, node, expressions(node.children()), node.flags().bits);
    case Kind::Cast:
        return named(add(TermKind::Bind, node, {expression(node.value()), expression(node.type())}), {}, Op::Is);
    case Kind::Call:
    case Kind::Launch: return call(node);
    case Kind::Binary: {
        if (node.op() != Op::And && node.op() != Op::Or) return plain(TermKind::Binary);
        const TermId left = test(node.left());
        return add(TermKind::Binary, node, {left, guarded(node.right(), node.left(), node.op() == Op::And)});
    }
    case Kind::Conditional: {
        const TermId condition = test(node.condition());
        const TermId first = guarded(node.body(), node.condition(), true);
        const std::size_t mark = variables_.mark();
        if (node.otherwise().is(Kind::Name)) rule_out_tensor(node.condition());
        const TermId second = guarded(node.otherwise(), node.condition(), false);
        if (node.otherwise().is(Kind::Name)) variables_.undo(mark);
        return named(add(TermKind::Merge, node, {first, second}, condition.index), {}, Op::Or);
    }
    case Kind::Collection: return collection(node);
    case Kind::Comprehension: return comprehension(node);
    case Kind::Assign: return assignment(node);
    case Kind::Function: return declare_function(node);
    case Kind::Yield: {
        if (gathered_ != nullptr) {
            *gathered_ = node.value().is(Kind::Pair) ? expressions(node.value().children())
                                                     : Terms{{}, expression(node.value())};
            return {};
        }
        TermId value = expression(node.value());
        if (node.op() == Op::ForEach) value = add(TermKind::Element, node, {value});
        named(add(TermKind::Return, node, {value}), {}, Op::Generator);
        return add(TermKind::Unknown, node);
    }
    case Kind::Opaque:
    case Kind::Pair: return plain(TermKind::Unknown);
    default: {
        // A statement inside an opaque node may or may not run.
        const bool was_dead = dead_;
        const std::size_t mark = variables_.mark();
        statement(node);
        join_paths(node, variables_.undo(mark), {});
        dead_ = was_dead;
        return {};
    }
    }
}

TermId Summarizer::call(Node node) {
    const Node callee = node.callee();
    const bool is_method = node.is(Kind::Call) && callee.is(Kind::Member);
    Terms operands{expression(is_method ? callee.object() : callee)};
    if (node.is(Kind::Launch)) expression(node.child(1));
    for (const Node argument : node.arguments()) operands.push_back(expression(argument));
    const TermKind kind = node.is(Kind::Launch) ? TermKind::Launch : TermKind::Call;
    const TermId term = named(add(is_method ? TermKind::Method : kind, node, operands), callee.name());
    std::uint32_t position = 0;
    for (const Node argument : node.arguments()) {
        if (const Node place = addressed(argument)) change(place, TermKind::Write, node, {term}, position);
        ++position;
    }
    return term;
}

TermId Summarizer::collection(Node node) {
    Terms items;
    for (const Node item : node.children()) {
        if (item.is(Kind::Pair)) items.push_back(expression(item.child(0)));
        if (node.op() == Op::Dict && !item.is(Kind::Pair)) items.emplace_back();
        items.push_back(expression(item.is(Kind::Pair) ? item.value() : item));
    }
    items.resize(std::min(items.size(), max_items));
    return add(TermKind::Collection, node, items, static_cast<std::uint32_t>(node.children().size()));
}

TermId Summarizer::comprehension(Node node) {
    Terms yielded(2);
    Terms* const outer_yield = std::exchange(gathered_, &yielded);
    const ClassId outer_class = std::exchange(class_, {});
    const std::size_t mark = variables_.mark();
    statement(node.child(0));
    variables_.undo(mark);
    class_ = outer_class;
    gathered_ = outer_yield;
    return add(TermKind::Gather, node, {local_.term_of[node.child(0).id().index], yielded[0], yielded[1]});
}

TermId Summarizer::assignment(Node node) {
    const RegionId outer = region_;
    if (node.has(Flag::Static) && function_.index != 0) open_guard({Guard::Once}, node);
    const TermId old = node.op() == Op::None ? TermId() : expression(node.target());
    TermId value = expression(node.value());
    region_ = outer;
    if (old) value = add(TermKind::Binary, node, {old, value}, 1);
    assign(node.target(), value, expression(node.type()));
    return value;
}

void Summarizer::assign(Node target, TermId value, TermId type) {
    if (!target) return;
    if (target.is(Kind::Name)) {
        bind(target, target.name(), value, type);
    } else if (target.is(Kind::Collection)) {
        std::uint32_t position = 0;
        for (const Node part : target.children()) {
            if (part.is(Kind::Splat)) position = UINT32_MAX;
            const TermId item = add(TermKind::Unpack, part, {value}, position == UINT32_MAX ? position : position++);
            assign(part.is(Kind::Splat) ? part.value() : part,
                   part.is(Kind::Splat) ? named(add(TermKind::Gather, part, {{}, {}, item}), {}, Op::List) : item);
        }
        note(target, value);
    } else {
        if (!local_.term_of[target.id().index]) expression(target);
        if (type) value = named(add(TermKind::Bind, target, {value, type}), {});
        const Node object = target.object();
        if (target.is(Kind::Member)) add(TermKind::SetAttribute, target, {local_.term_of[object.id().index], value});
        if (target.is(Kind::Index))
            change(object, TermKind::Store, target,
                   {local_.term_of[target.indices()[0] ? target.indices()[0].id().index : target.id().index], value});
    }
}

/// Records that a variable or attribute was changed in place. A local's old value is the term's first operand; for
/// anything else, linking adds the change to what it already holds.
void Summarizer::change(Node place, TermKind kind, Node cause, Terms operands, std::uint32_t detail) {
    while (place.is(Kind::Index)) place = place.object();
    const TermId old = place.is(Kind::Name) && is_local(place) ? variables_.get(place.name()) : TermId();
    if (!place.is(Kind::Name) && !place.is(Kind::Member)) return;
    operands.insert(operands.begin(), old);
    const TermId changed = add(kind, cause, operands, detail);
    if (old) {
        variables_.set(place.name(), changed);
    } else if (place.is(Kind::Member)) {
        add(TermKind::SetAttribute, place, {local_.term_of[place.object().id().index], changed});
    } else {
        add(TermKind::SetVariable, place, {changed},
            place.has(Flag::NonLocal) ? FunctionId::none : owner_of(place.name()).index);
    }
}

}  // namespace gpucheck::facts
