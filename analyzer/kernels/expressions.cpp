// The interpreter's expressions.

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "analyzer/kernels/interpreter.h"

namespace gpucheck::facts {
namespace {

using ir::Flag;
using ir::Kind;
using ir::Node;
using ir::Op;
using library::Intrinsic;

constexpr std::size_t max_terms = 64;
/// The most items in an axis such as the colours of a pixel.
constexpr std::int64_t few = 4;
constexpr std::size_t read_bits = 64;
constexpr std::array<std::string_view, 3> axis_names{"x", "y", "z"};

/// Whether an element is only named, to take its address or size, and not read.
bool is_only_named(Node node) {
    while (node.parent().is(Kind::Member)) node = node.parent();
    return node.parent().is(Kind::Unary, Op::AddressOf) || node.parent().is(Kind::Unary, Op::SizeOf);
}

}  // namespace

Interpreter::Symbolic Interpreter::evaluate(Node node) {
    if (!node) return {};
    Symbolic value = compute(node);
    if (value.number.terms().size() > max_terms) value.number = indices_.add(indices_.derived({value.number}));
    // A thread's number is false for just one thread of its group.
    if (value.if_true == Reach::All && value.if_false == Reach::All && !ir::is_comparison(node.op()) &&
        node.op() != Op::And && node.op() != Op::Or && node.op() != Op::Not) {
        if (node.parent().condition() == node || node.parent().is(Kind::Unary, Op::Not))
            value.if_false = binary(Op::Equal, value, {}).if_true;
    }
    if (kernel_.is_triton && value.is_real && !kernel_.real_arithmetic &&
        (node.is(Kind::Binary) || node.is(Kind::Call)) && indices_.sources(value.number).has(Source::Data))
        kernel_.real_arithmetic = node;
    kernel_.numbers.insert_or_assign(node.id().index, value.number);
    return value;
}

Interpreter::Symbolic Interpreter::compute(Node node) {
    switch (node.kind()) {
    case Kind::Literal:
        return {.number = node.integer() ? Polynomial(*node.integer())
                                         : indices_.intern("literal " + std::string(node.name().str()), {}),
                .is_real = node.op() == Op::Float};
    case Kind::Name: return variable(node);
    case Kind::Member: return member(node);
    case Kind::Index: return kernel_.is_triton ? block_subscript(node) : subscript(node);
    case Kind::Unary: return unary(node);
    case Kind::Assign: return assign(node);
    case Kind::Call: return kernel_.is_triton ? block_call(node) : call(node);
    case Kind::Keyword: return evaluate(node.value());
    case Kind::Binary: {
        const Symbolic left = evaluate(node.left());
        return binary(node.op(), left, evaluate(node.right()), node);
    }
    case Kind::Cast: {
        Symbolic value = evaluate(node.value());
        if (value.address && node.type().has({Flag::Pointer, Flag::Reference}))
            value.address->bytes = types_.element_bytes(node.type());
        return value;
    }
    case Kind::Conditional: {
        const Symbolic condition = evaluate(node.condition());
        const std::optional<std::size_t> outer = condition_;
        const Reach before = reach_;
        std::vector<Symbolic> arms;
        for (const bool outcome : {true, false}) {
            reach_ = std::max(before, outcome ? condition.if_true : condition.if_false);
            assume(tests_of(condition, outcome, node.condition()));
            arms.push_back(evaluate(outcome ? node.body() : node.otherwise()));
            condition_ = outer;
        }
        reach_ = before;
        return merge(arms[0], arms[1], condition.number);
    }
    case Kind::Collection: {
        Symbolic tuple;
        for (const Node item : node.children()) tuple.items.push_back(evaluate(item).number);
        for (const Polynomial& item : tuple.items) tuple.number = indices_.add(indices_.derived({tuple.number, item}));
        // A tuple of blocks is no block.
        if (indices_.lanes(tuple.number) != 0) tuple.number = unseen({tuple});
        return tuple;
    }
    case Kind::Function:
    case Kind::Type: return {indices_.add({})};
    default:
        for (const Node part : node.children()) execute(part);
        if (node.is(Kind::Opaque)) {
            note_barrier(node, Barrier::Kind::Unseen);
            for (DeviceArray& array : kernel_.arrays) array.escapes = true;
        }
        return {unpredictable({})};
    }
}

Polynomial Interpreter::unpredictable(const std::vector<Symbolic>& operands) {
    Indices::Unknown unknown{.sources = {Source::Thread, Source::Data}, .loops = loops_, .steps = {}};
    for (const Symbolic& operand : operands) {
        const Indices::Unknown part = indices_.derived({operand.number});
        unknown.loops |= part.loops;
        unknown.reads |= part.reads;
    }
    return indices_.add(std::move(unknown));
}

Polynomial Interpreter::size_named(const std::string& key, ir::Symbol name) {
    return indices_.intern(key, {.name = name, .is_size = true, .form = Form::Extent});
}

Access Interpreter::access_to(Node node, const Address& address) const {
    return {.node = node,
            .array = address.array,
            .offset = address.offset,
            .bytes = address.bytes,
            .reach = reach_,
            .loops = loops_,
            .condition = condition_};
}

void Interpreter::note_sum(Node node, const Symbolic& value, std::uint64_t loops, std::optional<std::size_t> target) {
    if (value.product && loops_ != 0) kernel_.sums.push_back({node, *value.product, loops, target});
}

void Interpreter::note_barrier(Node call, Barrier::Kind kind) {
    kernel_.barriers.push_back({call, kind, kernel_.accesses.size(), loops_, condition_});
}

void Interpreter::lose(const Symbolic& value) {
    const std::optional<Address> address = kernel_.is_triton ? pointed_to(value.number) : value.address;
    if (address && address->subscripts == 0) kernel_.arrays[address->array].escapes = true;
}

void Interpreter::spread(const Polynomial& value) {
    if (reach_ == Reach::All && !kernel_.is_triton) kernel_.spread_reads |= indices_.derived({value}).reads;
}

Interpreter::Symbolic Interpreter::variable(Node name) {
    if (const auto found = variables_.find(name.name()); found != variables_.end()) {
        const std::optional<Address>& address = found->second.address;
        const bool is_shared = address && kernel_.arrays[address->array].is_scalar &&
                               kernel_.arrays[address->array].declaration.target().name() == name.name();
        return is_shared ? load(name, advance(*address, 0)) : found->second;
    }
    if (const auto constant = constant_of(facts_, name)) return {*constant};
    const Node global = types_.declaration(name.name());
    if (global.has(Flag::Device) && global.type().has({Flag::Array, Flag::Pointer}) &&
        global.text().find("__constant__") == std::string_view::npos) {
        return variables_[name.name()] = argument(global);
    }
    return {indices_.intern("name " + std::string(name.name().str()), {.name = name.name()})};
}

Interpreter::Symbolic Interpreter::member(Node node) {
    const Node object = node.object();
    if (const auto builtin = indices_.builtin(object.name().str(), node.name().str())) return {*builtin};
    if (node.name() == "laneid") return {indices_.apply(Op::Modulo, indices_.position("x"), 32)};
    const Symbolic owner = evaluate(object);
    const std::string key = key_of(owner.number) + "." + std::string(node.name().str());
    if (kernel_.is_triton && node.name() == "T") return transposed(owner);
    if (facts_.is_python()) return {size_named(key, {})};

    // `p->x` reads through `p`.
    const bool dereferences = owner.address && !object.is(Kind::Index) && !object.is(Kind::Unary, Op::Dereference) &&
                              !kernel_.arrays[owner.address->array].is_ranked;
    Symbolic value = dereferences ? load(node, *owner.address) : owner;
    Indices::Unknown field = indices_.derived({value.number});
    field.name = node.name();
    field.is_size = field.sources.empty();
    value.number = indices_.intern(key, field);
    const Node type = types_.type_of(node);
    if (type.has(Flag::Pointer) && field.sources.empty()) {
        const auto [entry, is_new] = variables_.try_emplace(ir::Symbol(key));
        if (is_new) entry->second = new_array({.declaration = node, .type = type}, types_.element_bytes(type));
        return entry->second;
    }
    if (!is_only_named(node)) value.address.reset();
    return value;
}

Interpreter::Address Interpreter::advance(Address address, const Polynomial& index) {
    const DeviceArray& array = kernel_.arrays[address.array];
    if (address.subscripts > 0) {
        // A subscript that takes only a few values most likely runs over an axis of a few items.
        const bool is_short = std::ranges::all_of(atoms_of(index), [&](Polynomial::Atom atom) {
            return std::ranges::any_of(kernel_.loops, [&](const DeviceLoop& loop) {
                return loop.pass == Polynomial::of(atom) && kernel_.passes(loop).value_or(few + 1) <= few;
            });
        });
        const std::string key = "extent " + std::to_string(address.array) + " " + std::to_string(address.subscripts);
        const Polynomial guess = is_short ? Polynomial(few - 1) : size_named(key, {});
        address.offset =
            address.offset * (address.subscripts < array.extents.size() ? array.extents[address.subscripts] : guess);
    }
    address.offset = address.offset + (index * address.bytes);
    ++address.subscripts;
    return address;
}

Interpreter::Symbolic Interpreter::load(Node node, const Address& address) {
    Indices::Unknown loaded = indices_.derived({address.offset});
    const Space space = kernel_.arrays[address.array].space;
    Symbolic value{.address = address};
    std::string key = "load " + std::to_string(address.array) + key_of(address.offset);
    if (!is_only_named(node)) {
        value.origin = kernel_.accesses.size();
        Access& access = kernel_.accesses.emplace_back(access_to(node, address));
        if (space == Space::Shared && !loaded.sources.has(Source::Thread)) {
            access.bit = std::uint64_t{1} << (*value.origin % read_bits);
            loaded.reads |= access.bit;
            key += " at " + std::to_string(*value.origin);
        }
    }
    loaded.sources |= Source::Data;
    value.number =
        space == Space::Private ? unpredictable({{address.offset}}) : indices_.intern(key, std::move(loaded));
    return value;
}

Interpreter::Symbolic Interpreter::subscript(Node node) {
    Symbolic object = evaluate(node.object());
    std::vector<Polynomial> subscripts;
    for (const Node index : node.indices()) subscripts.push_back(evaluate(index).number);
    const auto has_axis = [&](const Address& place) {
        const DeviceArray& array = kernel_.arrays[place.array];
        return array.is_ranked || place.subscripts < std::max<std::size_t>(array.extents.size(), 1);
    };
    if (!object.address || !has_axis(*object.address)) {
        Polynomial value = object.number;
        for (const Polynomial& index : subscripts) {
            Indices::Unknown item = indices_.derived({value, index});
            item.is_size = node.object().name() == "shape";
            if (item.is_size) item.form = Form::Extent;
            value = indices_.intern(key_of(value) + "[" + key_of(index), std::move(item));
        }
        return {value};
    }
    Address address = *object.address;
    for (const Polynomial& index : subscripts) address = advance(address, index);
    const DeviceArray& array = kernel_.arrays[address.array];
    const bool goes_on = array.is_ranked ? node.parent().is(Kind::Index) && node.parent().object() == node
                                         : address.subscripts < array.extents.size();
    return goes_on ? Symbolic{object.number, address} : load(node, address);
}

Interpreter::Symbolic Interpreter::unary(Node node) {
    if (node.op() == Op::SizeOf)
        return {node.value().is(Kind::Type) ? types_.element_bytes(node.value()) : indices_.add({})};
    Symbolic value = evaluate(node.value());
    switch (node.op()) {
    case Op::Plus: return value;
    case Op::Negate:
        return {.number = 0 - value.number,
                .fill = value.fill ? std::optional(negated(*value.fill)) : std::nullopt,
                .is_real = value.is_real};
    case Op::Not:
        return {.number = value.number,
                .if_true = value.if_false,
                .if_false = value.if_true,
                .when_true = value.when_false,
                .when_false = value.when_true};
    case Op::Dereference:
        if (!value.address || value.address->subscripts > 0) return {unpredictable({})};
        return load(node, advance(*value.address, 0));
    case Op::AddressOf:
        if (const Node global = types_.declaration(node.value().name());
            node.value().has(Flag::NonLocal) && global.has(Flag::Device) && !value.address) {
            return new_array({.declaration = global, .type = global.type()}, types_.element_bytes(global.type()));
        }
        if (node.value().is(Kind::Name) && variables_.contains(node.value().name()) && !value.address)
            variables_[node.value().name()] = {unpredictable({})};
        if (value.address) {
            value.address->subscripts = 0;
            if (kernel_.arrays[value.address->array].extents.size() > 1 && !node.parent().is(Kind::Call)) {
                lose(value);
                value.address.reset();
            }
        }
        return value;
    default: return {indices_.add(indices_.derived({value.number}))};
    }
}

Interpreter::Symbolic Interpreter::binary(Op op, const Symbolic& left, const Symbolic& right, Node node) {
    const auto is_pointer = [&](const Symbolic& value) {
        return value.address && value.address->subscripts == 0 && !kernel_.arrays[value.address->array].is_ranked;
    };
    if ((op == Op::Add || op == Op::Subtract) && is_pointer(left) && !is_pointer(right)) {
        Symbolic moved = left;
        moved.address->offset =
            moved.address->offset + (right.number * (op == Op::Add ? moved.address->bytes : -moved.address->bytes));
        return moved;
    }
    if (op == Op::Add && is_pointer(right) && !is_pointer(left)) return binary(op, right, left);
    if (op == Op::Comma) return right;
    if (op == Op::Is || op == Op::IsNot) return {indices_.add({})};
    if (ir::is_comparison(op)) return compare(op, left, right, node);
    const bool joins_tests =
        (op == Op::BitAnd || op == Op::BitOr) && (!left.when_true.empty() || !right.when_true.empty());
    if (op == Op::And || op == Op::Or || joins_tests) return connect(op, left, right);
    Symbolic result = arithmetic(op, left, right);
    if (!kernel_.is_triton) return result;
    const auto operand = [&](const Symbolic& value, const Symbolic& other) {
        const Indices::Unknown all = indices_.derived({value.number});
        const bool is_even = other.fill && (all.lanes & other.fill->lanes) == 0 && !all.sources.has(Source::Unseen);
        return FillOperand{value.fill, all.sources.has(Source::Data), is_even};
    };
    if (left.fill || right.fill) result.fill = combine_fills(op, operand(left, right), operand(right, left));
    result.is_real = left.is_real || right.is_real || op == Op::Divide;
    return result;
}

Interpreter::Symbolic Interpreter::arithmetic(Op op, const Symbolic& left, const Symbolic& right) {
    Symbolic result;
    if (op == Op::Add || op == Op::Subtract) {
        const auto rest = op == Op::Subtract ? indices_.remainder(left.number, right.number) : std::nullopt;
        result.number = rest ? *rest : op == Op::Add ? left.number + right.number : left.number - right.number;
        result.product = right.product ? right.product : left.product;
        // An operand may first be centred, by something that its loops do not change.
        const std::uint64_t moves = indices_.loops(left.number);
        if (moves != 0 && (indices_.loops(right.number) & moves) == 0) result.origin = left.origin;
        return result;
    }
    const bool expands = op == Op::Multiply && left.number.terms().size() * right.number.terms().size() <= max_terms;
    result.number = expands ? left.number * right.number : indices_.apply(op, left.number, right.number);
    if (op != Op::Multiply) return result;
    if (left.origin && right.origin) {
        result.product = Product{*left.origin, *right.origin};
        return result;
    }
    // A scale or a mask leaves it what it was.
    const bool scales_left = !indices_.sources(right.number).has(Source::Data);
    if (scales_left || !indices_.sources(left.number).has(Source::Data)) {
        result.origin = (scales_left ? left : right).origin;
        result.product = (scales_left ? left : right).product;
    }
    return result;
}

Interpreter::Symbolic Interpreter::atomic(Node node, const std::vector<Symbolic>& arguments) {
    if (arguments.size() < 2 || !arguments[0].address) return {unpredictable({})};
    Address address = *arguments[0].address;
    if (facts_.is_python() && arguments.size() > 2) {
        for (const Polynomial& index :
             arguments[1].items.empty() ? std::vector{arguments[1].number} : arguments[1].items)
            address = advance(address, index);
    }
    Precision precision = types_.precision_of(node.positional(0));
    if (precision == Precision::Unknown) precision = types_.precision_of(node.arguments().back());
    if (precision == Precision::Unknown && !indices_.sources(arguments.back().number).has(Source::Data))
        precision = Precision::Integer;
    note_sum(node, arguments.back(), loops_ & ~indices_.loops(address.offset), kernel_.accesses.size());
    spread(arguments.back().number);
    Access& access = kernel_.accesses.emplace_back(access_to(node, address));
    access.writes = access.is_atomic = true;
    access.precision = precision;
    return {unpredictable({})};
}

Interpreter::Symbolic Interpreter::call(Node node) {
    std::vector<Symbolic> arguments;
    for (const Node argument : node.arguments()) arguments.push_back(evaluate(argument));
    const std::string_view name = node.callee().name().str();
    if (facts_.is_python() && (name == "grid" || name == "gridsize")) {
        Symbolic result;
        for (const std::string_view axis : axis_names)
            result.items.push_back(name == "grid" ? indices_.position(axis) : indices_.span(axis));
        result.number = result.items[0];
        if (node.positional(0).integer() == 1) result.items.clear();
        return result;
    }
    if (auto inlined = inline_call(node, arguments)) return *inlined;
    if (name == "len" || name == "size") return {size_named("size " + std::string(node.text()), {})};
    const Intrinsic intrinsic = intrinsic_of(node);
    if (intrinsic == Intrinsic::ThreadRank) return {indices_.builtin("threadIdx", "x").value_or(0)};
    if (intrinsic == Intrinsic::Atomic) return atomic(node, arguments);
    if (intrinsic == Intrinsic::Barrier) note_barrier(node, Barrier::Kind::Fence);
    if (intrinsic == Intrinsic::Exchange) note_barrier(node, Barrier::Kind::Shuffle);
    if (intrinsic == Intrinsic::None) {
        // The compiler's own functions, and the constructors of vectors, wait for no other thread.
        const bool is_plain =
            name.starts_with("__") || name.starts_with("make_") || name == "range" || node.has(Flag::Construct);
        if (!is_plain) note_barrier(node, Barrier::Kind::Unseen);
        for (const Symbolic& argument : arguments) lose(argument);
    }
    if (arguments.empty() || intrinsic == Intrinsic::Exchange || intrinsic == Intrinsic::None)
        return {unpredictable(arguments)};
    if (intrinsic == Intrinsic::Convert)
        return {.number = arguments[0].number, .origin = arguments[0].origin, .product = arguments[0].product};
    const bool multiplies = intrinsic == Intrinsic::Multiply || intrinsic == Intrinsic::MultiplyAdd;
    if ((multiplies || intrinsic == Intrinsic::Add) && arguments.size() > 1) {
        const Symbolic value = arithmetic(multiplies ? Op::Multiply : Op::Add, arguments[0], arguments[1]);
        return arguments.size() > 2 ? arithmetic(Op::Add, arguments[2], value) : value;
    }
    if (intrinsic == Intrinsic::Load && arguments[0].address) return load(node, advance(*arguments[0].address, 0));
    Polynomial result = arguments[0].number;
    for (const Symbolic& argument : arguments)
        result = intrinsic == Intrinsic::Clamp ? indices_.either(result, argument.number)
                                               : indices_.add(indices_.derived({result, argument.number}));
    return {result};
}

}  // namespace gpucheck::facts
