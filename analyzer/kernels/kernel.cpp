#include "analyzer/kernels/kernel.h"

#include <algorithm>
#include <map>

#include "analyzer/kernels/interpreter.h"
#include "analyzer/kernels/triton.h"

namespace gpucheck::facts {
namespace {

using ir::Node;

struct Analyzed {
    std::map<std::uint32_t, Kernel> by_node;
};

struct AllKernels {
    explicit AllKernels(const Facts& facts) {
        for (const Node function : facts.all(ir::Kind::Function)) {
            if (is_kernel(facts, function)) all.emplace_back(analyze_kernel(facts, function));
        }
    }

    std::vector<std::reference_wrapper<const Kernel>> all;
};

}  // namespace

const Access* Kernel::access_at(Node node) const {
    const auto found = std::ranges::find(accesses, node, &Access::node);
    return found == accesses.end() ? nullptr : &*found;
}

const DeviceLoop* Kernel::loop_round(const Access& access, Node loop) const {
    const auto found = std::ranges::find_if(
        loops, [&](const DeviceLoop& other) { return other.node == loop && (access.loops & other.bit) != 0; });
    return found == loops.end() ? nullptr : &*found;
}

std::optional<Polynomial> Kernel::number_at(Node node) const {
    const auto found = numbers.find(node.id().index);
    return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::int64_t> Kernel::passes(const DeviceLoop& loop) const {
    if (!loop.start || !loop.stop || !loop.step) return std::nullopt;
    const auto length = indices.as_launched(*loop.stop - *loop.start).constant();
    const auto step = indices.as_launched(*loop.step).constant();
    return length && step ? fold(ir::Op::Divide, *length, *step) : std::nullopt;
}

bool Kernel::has_single_lane() const {
    return !launches.empty() &&
           std::ranges::all_of(launches, [](const KernelLaunch& launch) { return launch.block.sizes[0] == 1; });
}

std::vector<const Condition*> Kernel::conditions_from(std::optional<std::size_t> innermost) const {
    std::vector<const Condition*> found;
    for (; innermost; innermost = conditions[*innermost].outer) found.push_back(&conditions[*innermost]);
    return found;
}

std::vector<Test> Kernel::tests_of(const Access& access) const {
    std::vector<Test> tests = access.mask;
    for (const Condition* const condition : conditions_from(access.condition)) tests.push_back(condition->test);
    return tests;
}

std::uint64_t Kernel::mask_loops(const Access& access) const {
    std::uint64_t found = 0;
    for (const Test& test : access.mask) found |= indices.derived({test.left, test.right}).loops;
    return found;
}

std::vector<const Access*> Kernel::accesses_through(Node parameter) const {
    std::vector<const Access*> found;
    for (const Access& access : accesses) {
        if (arrays[access.array].declaration == parameter) found.push_back(&access);
    }
    return found;
}

bool Kernel::keeps_in_sight(Node parameter) const {
    const auto found = std::ranges::find(arrays, parameter, &DeviceArray::declaration);
    return found != arrays.end() && !found->escapes;
}

const Kernel& analyze_kernel(const Facts& facts, Node function) {
    const auto [entry, is_new] = facts.memo<Analyzed>().by_node.try_emplace(function.id().index);
    Kernel& kernel = entry->second;
    if (!is_new) return kernel;
    kernel.facts = &facts;
    kernel.function = function;
    kernel.launches = launches_of(facts, function);
    kernel.is_triton = is_triton(facts, function);
    Interpreter(kernel, function).run_kernel();
    return kernel;
}

const Kernel* analyze_launched(const KernelLaunch& launch) {
    const Definition callee = launched_kernel(launch);
    return callee && is_kernel(*callee.facts, callee.function) ? &analyze_kernel(*callee.facts, callee.function)
                                                               : nullptr;
}

const std::vector<std::reference_wrapper<const Kernel>>& analyze_kernels(const Facts& facts) {
    return facts.memo<AllKernels>().all;
}

}  // namespace gpucheck::facts
