// The interpreter's Triton: block values, and the pointers and masks that are made from them.
//
// A pointer is a number here: its parameter plus an offset in elements. An axis of a block counts from the last.

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "analyzer/kernels/interpreter.h"
#include "analyzer/kernels/triton.h"

namespace gpucheck::facts {
namespace {

using ir::Kind;
using ir::Node;
using ir::Op;
using library::TritonOp;

constexpr std::int64_t word = 4;

std::string_view axis_name(const Polynomial& axis) {
    const std::int64_t number = axis.constant().value_or(-1);
    return number >= 0 && number < 3 ? std::string_view("xyz").substr(static_cast<std::size_t>(number), 1) : "";
}

/// Where each axis goes when a new one comes in at a place, or the one at that place goes.
Indices::Moves shifted(int place, int by) {
    Indices::Moves moves;
    for (int axis = 0; std::cmp_less(axis, moves.size()); ++axis)
        moves.at(static_cast<std::size_t>(axis)) = axis < place ? axis : axis == place && by < 0 ? -1 : axis + by;
    return moves;
}

}  // namespace

const Interpreter::Symbolic* Interpreter::Operands::find(std::size_t position, std::string_view keyword) const {
    const Node wanted = node(position, keyword);
    for (std::size_t at = 0; wanted && at < nodes.size(); ++at) {
        if (nodes[at] == wanted || (nodes[at].is(Kind::Keyword) && nodes[at].value() == wanted)) return &values[at];
    }
    return nullptr;
}

Node Interpreter::Operands::node(std::size_t position, std::string_view keyword) const {
    for (std::size_t at = 0; at < nodes.size(); ++at) {
        const bool is_keyword = nodes[at].is(Kind::Keyword);
        if (is_keyword ? nodes[at].name() == keyword : at == position)
            return is_keyword ? nodes[at].value() : nodes[at];
    }
    return {};
}

Interpreter::Symbolic Interpreter::Operands::get(std::size_t position, std::string_view keyword) const {
    const Symbolic* const found = find(position, keyword);
    return found != nullptr ? *found : Symbolic();
}

std::optional<Interpreter::Address> Interpreter::pointed_to(const Polynomial& pointer) const {
    // Of several parameters that are added up, the pointer mostly comes first in the signature.
    for (std::size_t array = 0; array < kernel_.arrays.size(); ++array) {
        const Polynomial& base = kernel_.arrays[array].base;
        if (pointer.stride(atoms_of(base).front()) == Polynomial(1))
            return Address{.array = array, .offset = (pointer - base) * word, .bytes = word};
    }
    return std::nullopt;
}

Interpreter::Symbolic Interpreter::moved(Symbolic value, const Indices::Moves& moves) {
    value.number = indices_.move(value.number, moves);
    for (std::vector<Test>* const tests : {&value.when_true, &value.when_false}) {
        for (Test& test : *tests) {
            test.left = indices_.move(test.left, moves);
            test.right = indices_.move(test.right, moves);
        }
    }
    if (value.fill) value.fill->lanes = Indices::move_lanes(value.fill->lanes, moves);
    return value;
}

Interpreter::Symbolic Interpreter::block_subscript(Node node) {
    Symbolic value = evaluate(node.object());
    const ir::Nodes items = node.indices();
    if (const auto at = static_cast<std::size_t>(items[0].integer().value_or(-1)); at < value.items.size())
        return {value.items[at]};
    for (std::size_t place = 0; place < items.size(); ++place) {
        const Node item = items[items.size() - 1 - place];
        if (item.is(Kind::Literal, Op::Null)) {
            value = moved(std::move(value), shifted(static_cast<int>(place), 1));
        } else if (!item.is(Kind::Slice)) {
            const std::vector<Symbolic> parts{value, evaluate(item)};
            // An item of a tuple that the kernel is given is a scalar.
            return {indices_.varies(value.number) || indices_.lanes(value.number) != 0 ? unseen(parts) : mixed(parts)};
        }
    }
    return value;
}

Polynomial Interpreter::unseen(const std::vector<Symbolic>& operands) {
    Indices::Unknown unknown = indices_.derived({mixed(operands)});
    unknown.sources |= {Source::Unseen, Source::Data};
    unknown.loops |= loops_;
    unknown.steps = {};
    return indices_.add(std::move(unknown));
}

Polynomial Interpreter::mixed(const std::vector<Symbolic>& operands) {
    Polynomial result;
    for (const Symbolic& operand : operands) result = indices_.add(indices_.derived({result, operand.number}));
    return result;
}

Polynomial Interpreter::lane(const Polynomial& length, std::size_t axis) {
    if (indices_.as_launched(length) == Polynomial(1)) return 0;
    kernel_.has_blocks = true;
    return indices_.lane(length, axis);
}

Interpreter::Symbolic Interpreter::block_access(Node node, TritonOp op, const Operands& operands) {
    const Symbolic pointer = operands.get(0, "pointer");
    const Symbolic stored =
        op == TritonOp::Load ? Symbolic() : operands.get(1, op == TritonOp::Store ? "value" : "val");
    const std::size_t mask_position = op == TritonOp::Load ? 1 : 2;
    const Symbolic* const mask = operands.node(mask_position, "mask").is(Kind::Literal, Op::Null)
                                     ? nullptr
                                     : operands.find(mask_position, "mask");
    Indices::Unknown result = indices_.derived({pointer.number});
    result.sources |= Source::Data;
    Symbolic value{indices_.add(std::move(result))};
    const std::optional<Address> address = pointed_to(pointer.number);
    if (!address) return value;

    Access access = access_to(node, *address);
    access.writes = op != TritonOp::Load;
    access.is_atomic = op == TritonOp::Atomic;
    access.value = stored.number;
    access.is_bounded = static_cast<bool>(node.keyword("boundary_check"));
    if (mask != nullptr) access.mask = tests_of(*mask, true, operands.node(mask_position, "mask"));
    if (access.is_atomic) {
        const bool counts = !indices_.sources(stored.number).has(Source::Data) || node.callee().name() != "atomic_add";
        access.precision = counts && !stored.is_real ? Precision::Integer : Precision::Unknown;
        note_sum(node, stored, loops_ & ~indices_.loops(access.offset), kernel_.accesses.size());
    }
    if (op == TritonOp::Load) {
        value.origin = kernel_.accesses.size();
        const std::optional<FillValue> fill = fill_written(facts_, operands.node(2, "other"));
        if (mask != nullptr && fill)
            value.fill = Fill{.load = *value.origin, .value = *fill, .lanes = indices_.lanes(mask->number)};
    }
    kernel_.accesses.push_back(std::move(access));
    return value;
}

Interpreter::Symbolic Interpreter::block_pointer(const Operands& operands) {
    const std::vector<Polynomial> strides = operands.get(2, "strides").items;
    const std::vector<Polynomial> offsets = operands.get(3, "offsets").items;
    const std::vector<Polynomial> lengths = operands.get(4, "block_shape").items;
    Polynomial pointer = operands.get(0, "base").number;
    kernel_.has_blocks = true;
    if (strides.empty() || strides.size() != offsets.size() || strides.size() != lengths.size())
        return {pointer + unseen({})};
    for (std::size_t at = 0; at < strides.size(); ++at)
        pointer = pointer + ((offsets[at] + lane(lengths[at], strides.size() - 1 - at)) * strides[at]);
    return {pointer};
}

void Interpreter::note_fill(const Symbolic& value, Node reduction, TritonOp op) {
    if (value.fill) kernel_.spills.push_back({*value.fill, reduction, op});
}

Interpreter::Symbolic Interpreter::reduce(Node node, TritonOp op, const Operands& operands) {
    Symbolic input = operands.get(0, "input");
    const std::uint8_t lanes = indices_.lanes(input.number);
    const int rank = static_cast<int>(std::bit_width(lanes));
    const std::optional<std::int64_t> axis = operands.node(1, "axis").integer();
    const bool is_whole = !operands.node(1, "axis") || operands.node(1, "axis").is(Kind::Literal, Op::Null);
    if (node.keyword("return_indices")) return {unseen({})};
    if (rank == 0) return input;
    if (!is_whole && (!axis || *axis >= rank || *axis < -rank)) return {unseen({})};
    const int place = static_cast<int>(axis.value_or(0) < 0 ? -*axis - 1 : rank - 1 - axis.value_or(0));
    Indices::Moves moves = shifted(place, node.keyword("keep_dims") ? 0 : -1);
    moves.at(static_cast<std::size_t>(place)) = -1;
    if (is_whole) moves.fill(-1);
    if (input.fill && (is_whole ? input.fill->lanes != 0 : (input.fill->lanes >> place & 1) != 0))
        note_fill(input, node, op);

    Symbolic result{indices_.move(indices_.add(indices_.derived({input.number})), moves)};
    result.is_real = input.is_real;
    if (op == TritonOp::Sum && input.product && rank <= 2) {
        result.product = input.product;
        result.product->is_reduced = true;
    }
    return result;
}

Interpreter::Symbolic Interpreter::elementwise(Node node, TritonOp op, const Operands& operands) {
    const Symbolic first = operands.get(0, "x");
    const Symbolic second = operands.get(1, "y");
    if (op == TritonOp::MultiplyAdd) return binary(Op::Add, binary(Op::Multiply, first, second), operands.get(2, "z"));
    Symbolic result{mixed(operands.values)};
    result.is_real = op == TritonOp::Math || op == TritonOp::Exp ||
                     std::ranges::any_of(operands.values, [](const Symbolic& one) { return one.is_real; });
    if (op == TritonOp::Where) {
        const Symbolic chosen = operands.get(1, "x");
        const Symbolic other = operands.get(2, "y");
        result.origin = chosen.origin && !other.origin ? chosen.origin : std::nullopt;
        result.product = chosen.product;
    } else if (op == TritonOp::Maximum || op == TritonOp::Minimum) {
        // A running maximum reduces over the loop, whose passes the mask may switch off.
        const Node target = node.parent().target();
        const Symbolic& next = ir::same_code(target, operands.node(0, "x")) ? second : first;
        const bool is_running = target && (&next == &second || ir::same_code(target, operands.node(1, "y")));
        if (is_running && next.fill && kernel_.mask_loops(kernel_.accesses[next.fill->load]) != 0 && loops_ != 0)
            note_fill(next, node, op == TritonOp::Maximum ? TritonOp::Max : TritonOp::Min);
        if (!indices_.sources(result.number).has(Source::Data))
            result.number = indices_.either(first.number, second.number);
    } else if (first.fill) {
        if (op == TritonOp::Abs) result.fill = absolute(*first.fill);
        if (op == TritonOp::Exp) result.fill = exponential(*first.fill);
    }
    return result;
}

Interpreter::Symbolic Interpreter::convert(const Operands& operands) {
    Symbolic value = operands.get(0, "input");
    const std::string_view type = operands.node(1, "dtype").text();
    if (type.find("pointer") != std::string_view::npos) return {unseen({value})};
    value.is_real = type.find("float") != std::string_view::npos || (value.is_real && !type.starts_with("tl.int"));
    return value;
}

Interpreter::Symbolic Interpreter::block_call(Node node) {
    Operands operands;
    if (is_called_on_value(facts_, node)) operands.nodes.push_back(node.callee().object());
    for (const Node argument : node.arguments()) operands.nodes.push_back(argument);
    for (const Node operand : operands.nodes) operands.values.push_back(evaluate(operand));
    const TritonOp op = triton_op_of(facts_, node);
    switch (op) {
    case TritonOp::None: break;
    case TritonOp::ProgramId:
    case TritonOp::ProgramCount: {
        const auto builtin = indices_.builtin(op == TritonOp::ProgramId ? "blockIdx" : "gridDim",
                                              axis_name(operands.get(0, "axis").number));
        return {builtin ? *builtin : indices_.add({.sources = Source::Block})};
    }
    case TritonOp::Arange: {
        const Polynomial start = operands.get(0, "start").number;
        return {start + lane(operands.get(1, "end").number - start, 0)};
    }
    case TritonOp::Filled: {
        const std::vector<Polynomial> lengths = operands.get(0, "shape").items;
        if (lengths.empty()) return {unseen({{lane(operands.get(0, "shape").number, 0)}})};
        Indices::Unknown block;
        for (std::size_t at = 0; at < lengths.size(); ++at)
            block.lanes |= indices_.lanes(lane(lengths[at], lengths.size() - 1 - at));
        Symbolic filled{indices_.add(std::move(block))};
        filled.is_real = node.text().find("float") != std::string_view::npos;
        return filled;
    }
    case TritonOp::Load:
    case TritonOp::Store:
    case TritonOp::Atomic: return block_access(node, op, operands);
    case TritonOp::BlockPointer: return block_pointer(operands);
    case TritonOp::Advance: return {operands.get(0, "base").number + mixed({operands.get(1, "offsets")})};
    case TritonOp::Same: return operands.get(0, "input");
    case TritonOp::Convert: return convert(operands);
    case TritonOp::ExpandDims: {
        const std::int64_t axis = operands.node(1, "axis").integer().value_or(2);
        const bool is_vector = indices_.lanes(operands.get(0, "input").number) == 1;
        if (axis != -1 && (!is_vector || axis > 1 || axis < 0)) return {unseen(operands.values)};
        return moved(operands.get(0, "input"), shifted(axis == 0 ? 1 : 0, 1));
    }
    case TritonOp::Transpose: return transposed(operands.get(0, "input"));
    case TritonOp::Sum:
    case TritonOp::Max:
    case TritonOp::Min:
    case TritonOp::Reduce: return reduce(node, op, operands);
    case TritonOp::CeilDivide: return {indices_.round_up(operands.get(0, "x").number, operands.get(1, "div").number)};
    case TritonOp::NextPowerOf2: return {indices_.power_of_two(operands.get(0, "n").number)};
    case TritonOp::Check: return {};
    default: return elementwise(node, op, operands);
    }
    if (auto inlined = inline_call(node, operands.values)) return *inlined;
    const ir::Symbol builtin = node.callee().is(Kind::Name) ? node.callee().name() : ir::Symbol();
    if (builtin == "float" || builtin == "int") return operands.get(0, "x");
    if (builtin == "min" || builtin == "max")
        return {indices_.either(operands.get(0, "x").number, operands.get(1, "y").number)};
    if (builtin != "range" && !facts_.api_name(node).ends_with("range")) {
        for (const Symbolic& operand : operands.values) lose(operand);
        note_barrier(node, Barrier::Kind::Unseen);
    }
    return {unseen(operands.values)};
}

Interpreter::Symbolic Interpreter::transposed(Symbolic value) {
    Indices::Moves moves = shifted(0, 0);
    std::swap(moves[0], moves[1]);
    return moved(std::move(value), moves);
}

}  // namespace gpucheck::facts
