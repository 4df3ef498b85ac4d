#include "analyzer/kernels/launches.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "analyzer/kernels/triton.h"

namespace gpucheck::facts {
namespace {

using ir::Flag;
using ir::Kind;
using ir::Node;
using ir::Op;

constexpr int max_depth = 10;
constexpr std::int64_t largest = std::int64_t{1} << 31;

std::optional<std::int64_t> constant_of(const Facts& facts, Node node, int depth);

bool has_member_assigned(Node name) {
    return name.is(Kind::Name) && std::ranges::any_of(name.function_or_root().subtree(), [&](Node node) {
               return node.is(Kind::Assign) && node.target().is(Kind::Member) &&
                      node.target().object().name() == name.name();
           });
}

Extent extent_of(const Facts& facts, Node written, int depth) {
    Extent extent{.written = written};
    if (has_member_assigned(written)) return extent;
    Node given = definition_of(facts, written);
    while (given.is(Kind::Cast) ||
           (given.has(Flag::Construct) && given.arguments().size() == 1 && given.positional(0).has(Flag::Construct)))
        given = given.is(Kind::Cast) ? given.value() : given.positional(0);
    if (const Node computed = facts.is_python() ? returned_by(facts, given) : Node())
        given = definition_of(facts, computed);
    extent.axes = {given};
    if (given.is(Kind::Collection) || (given.is(Kind::Call) && given.callee().name() == "dim3")) {
        extent.list = given;
        const ir::Nodes items = given.is(Kind::Call) ? given.arguments() : given.children();
        extent.axes.assign(items.begin(), items.end());
        for (std::size_t axis = 0; axis < extent.sizes.size(); ++axis)
            extent.sizes.at(axis) = items[axis] ? constant_of(facts, items[axis], depth + 1) : 1;
    } else if (const auto size = constant_of(facts, given, depth + 1)) {
        extent.sizes = {size, 1, 1};
    }
    // No launch has such a size: it is a variable's first value, which something has changed through a reference.
    for (std::optional<std::int64_t>& size : extent.sizes) {
        if (size && *size <= 0) size.reset();
    }
    return extent;
}

std::optional<std::int64_t> constant_of(const Facts& facts, Node node, int depth) {
    if (!node || depth > max_depth) return std::nullopt;
    if (node.integer()) return node.integer();
    if (const auto known = facts.value(node).integer(true)) return known;
    if (node.is(Kind::Cast)) return constant_of(facts, node.value(), depth + 1);
    if (node.is(Kind::Binary)) {
        const auto left = constant_of(facts, node.left(), depth + 1);
        const auto right = left ? constant_of(facts, node.right(), depth + 1) : std::nullopt;
        return right ? fold(node.op(), *left, *right) : std::nullopt;
    }
    if (node.is(Kind::Member) && node.name().str().size() == 1) {
        const std::size_t axis = std::string_view("xyz").find(node.name().str());
        return axis == std::string_view::npos ? std::nullopt
                                              : extent_of(facts, node.object(), depth + 1).sizes.at(axis);
    }
    const Node given = definition_of(facts, node);
    return given == node ? std::nullopt : constant_of(facts, given, depth + 1);
}

/// `kernel[rows, columns]` is the same as `kernel[(rows, columns)]`.
Extent triton_grid(const Facts& facts, Node subscript) {
    const ir::Nodes items = subscript.indices();
    const std::string_view text = subscript.text();
    const bool has_comma = text.substr(0, text.find_last_not_of(" \t\r\n]") + 1).ends_with(',');
    if (items.size() == 1 && !has_comma) return extent_of(facts, items[0], 0);
    Extent grid{.written = subscript, .list = subscript, .axes = {items.begin(), items.end()}};
    for (std::size_t axis = 0; axis < grid.sizes.size(); ++axis)
        grid.sizes.at(axis) = items[axis] ? constant_of(facts, items[axis], 0) : 1;
    return grid;
}

struct Launches {
    explicit Launches(const Facts& facts) {
        for (const Node node : facts.all(facts.is_python() ? Kind::Call : Kind::Launch)) {
            if (std::optional<KernelLaunch> launch = launch_at(facts, node)) all.push_back(std::move(*launch));
        }
    }

    std::vector<KernelLaunch> all;
};

}  // namespace

Node definition_of(const Facts& facts, Node node) {
    node = facts.resolve(node);
    if (!node.is(Kind::Name) || !facts.definitions(node).empty()) return node;
    Node found;
    for (const Node name : facts.named(node.name())) {
        const Node assign = name.parent();
        if (!name.is(Kind::Name) || !assign.is(Kind::Assign) || assign.target() != name) continue;
        if (found || assign.op() != Op::None || assign.parent().parent()) return node;
        found = assign.value();
    }
    return found ? found : node;
}

std::optional<std::int64_t> fold(Op op, std::int64_t left, std::int64_t right) {
    constexpr std::int64_t max_shift = 31;
    if (left > largest || left < -largest || right > largest || right < -largest) return std::nullopt;
    const bool shifts = right >= 0 && right <= max_shift && left >= 0;
    switch (op) {
    case Op::Add: return left + right;
    case Op::Subtract: return left - right;
    case Op::Multiply: return left * right;
    case Op::Divide:
    case Op::FloorDivide: return right == 0 ? std::nullopt : std::optional(left / right);
    case Op::Modulo: return right == 0 ? std::nullopt : std::optional(left % right);
    case Op::ShiftLeft: return shifts ? std::optional(left * (std::int64_t{1} << right)) : std::nullopt;
    case Op::ShiftRight: return shifts ? std::optional(left / (std::int64_t{1} << right)) : std::nullopt;
    default: return std::nullopt;
    }
}

std::optional<std::int64_t> Extent::total() const {
    std::optional<std::int64_t> product = 1;
    for (const std::optional<std::int64_t>& size : sizes)
        product = product && size ? fold(Op::Multiply, *product, *size) : std::nullopt;
    return product;
}

std::optional<std::int64_t> constant_of(const Facts& facts, Node node) { return constant_of(facts, node, 0); }

std::optional<KernelLaunch> launch_at(const Facts& facts, Node node) {
    ir::Nodes configuration;
    if (node.is(Kind::Launch)) configuration = node.child(1).children();
    if (node.is(Kind::Call) && facts.does(node, Effect::Kernel)) configuration = facts.resolve(node.callee()).indices();
    if (configuration.empty()) return std::nullopt;
    if (const Definition kernel = launched_kernel({{&facts, node}});
        kernel && is_triton(*kernel.facts, kernel.function))
        return KernelLaunch{{&facts, node}, triton_grid(facts, facts.resolve(node.callee())), {}, true};
    if (configuration.size() < 2) return std::nullopt;
    return KernelLaunch{{&facts, node}, extent_of(facts, configuration[0], 0), extent_of(facts, configuration[1], 0)};
}

Definition launched_kernel(const KernelLaunch& launch) {
    const std::vector<FunctionRef> targets = launch.site.facts->targets(launch.site.node);
    return targets.size() == 1 ? launch.site.facts->definition(targets[0]) : Definition();
}

const std::vector<KernelLaunch>& launches_in(const Facts& facts) { return facts.memo<Launches>().all; }

std::vector<KernelLaunch> launches_of(const Facts& facts, Node kernel) {
    std::vector<KernelLaunch> launches;
    for (const Site& site : call_sites(facts, kernel.body()))
        launches.push_back(launch_at(*site.facts, site.node).value_or(KernelLaunch{site}));
    return launches;
}

Node argument_for(const KernelLaunch& launch, Node parameter) {
    const bool of_template = parameter.has(Flag::KeywordOnly);
    std::size_t position = 0;
    for (const Node earlier : parameter.parent().children()) {
        if (earlier.precedes(parameter) && earlier.has(Flag::KeywordOnly) == of_template) ++position;
    }
    if (const Node call = launch.site.node; launch.site.facts->is_python()) {
        const Node given =
            of_template ? call.keyword(parameter.name().str()) : call.argument(position, parameter.name().str());
        return given || call.has_splat() ? given : parameter.value();
    }
    if (!of_template) return launch.site.node.positional(position);
    for (const Node given : launch.site.node.callee().children()) {
        if (!given.is(Kind::Type) && position-- == 0) return given;
    }
    return parameter.value();
}

std::optional<std::int64_t> launched_with(const std::vector<KernelLaunch>& launches, Node parameter) {
    std::optional<std::int64_t> agreed;
    for (const KernelLaunch& launch : launches) {
        const Node argument = argument_for(launch, parameter);
        const auto given = argument.integer() ? argument.integer()
                           : argument && &argument.tree() == &launch.site.facts->tree()
                               ? constant_of(*launch.site.facts, argument)
                               : std::nullopt;
        if (!given || (agreed && agreed != given)) return std::nullopt;
        agreed = given;
    }
    return agreed;
}

bool is_left_over(const Facts& facts, ir::Node kernel) {
    // What a header offers, or a file of kernels alone, is launched by code that may not be at hand.
    const bool is_source = facts.is_python() ? is_triton(facts, kernel)
                                             : facts.source().path().ends_with(".cu") && kernel.has(Flag::Kernel);
    if (!is_source || launches_in(facts).empty()) return false;
    const auto names_it = [&](ir::Node name) { return name.is(Kind::Name); };
    return facts.callers(kernel.body()).empty() && std::ranges::none_of(facts.named(kernel.name()), names_it);
}

bool is_on_default_stream(const Facts& facts, Node launch) {
    const Node stream = facts.resolve(launch.child(1).child(3));
    return !stream || stream.integer() == 0 || stream.is(Kind::Literal, Op::Null) || stream.name() == "NULL" ||
           stream.name() == "cudaStreamDefault" || stream.name() == "cudaStreamLegacy";
}

Node host_function(Node node) {
    Node function = node.function_or_root();
    while (function.has(Flag::Lambda)) function = function.function_or_root();
    return function;
}

bool launches_kernels(Node kernel) {
    return std::ranges::any_of(kernel.subtree(), [](Node node) { return node.is(ir::Kind::Launch); });
}

}  // namespace gpucheck::facts
