#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analyzer/kernels/fills.h"
#include "analyzer/kernels/indices.h"
#include "analyzer/kernels/launches.h"
#include "analyzer/kernels/types.h"
#include "analyzer/library/triton.h"

namespace gpucheck::facts {

enum class Space : std::uint8_t { Global, Shared, Private };

/// Which threads reach a piece of code, fewest last.
enum class Reach : std::uint8_t { All, Leaders, One };

/// Memory that a kernel is given or declares.
struct DeviceArray {
    ir::Node declaration;
    ir::Node type;  ///< Absent in Python.
    Space space = Space::Global;
    std::vector<Polynomial> extents;  ///< Of a declared array.
    bool is_ranked = false;           ///< Takes any number of subscripts, in row-major order: Numba's, or an accessor.
    bool is_scalar = false;           ///< A `__shared__` variable.
    bool escapes = false;             ///< Its address goes where it is not followed.
    Polynomial base;                  ///< In Triton, the number that stands for the pointer.
    std::optional<std::size_t> copied_from;  ///< A load whose value is stored in it.
};

/// `left < right`, `left == right`, or with no operator, anything else that holds of `left`.
struct Test {
    ir::Node node;
    ir::Op op = ir::Op::None;
    Polynomial left;
    Polynomial right;
};

/// A test that the threads at some place have passed.
struct Condition {
    Test test;
    std::optional<std::size_t> outer;
    bool is_exit = false;  ///< The others have returned, or gone on to the next pass.
};

struct Access {
    ir::Node node;  ///< The subscript, dereference or call.
    std::size_t array = 0;
    Polynomial offset;  ///< In bytes.
    std::int64_t bytes = 0;
    bool writes = false;
    bool is_atomic = false;
    Reach reach = Reach::All;
    std::uint64_t loops = 0;                   ///< The bits of the loops round it.
    Precision precision = Precision::Unknown;  ///< Of what an atomic adds.
    std::optional<std::size_t> condition;      ///< The innermost.
    std::uint64_t bit = 0;                     ///< Of a read of one shared element by all threads.
    Polynomial value;                          ///< What it stores.
    std::vector<Test> mask;
    bool is_bounded = false;  ///< By `boundary_check`.
};

/// A call at which threads meet, or may.
struct Barrier {
    enum class Kind : std::uint8_t { Fence, Shuffle, Unseen };

    ir::Node node;
    Kind kind = Kind::Fence;
    std::size_t position = 0;  ///< How many accesses come before it.
    std::uint64_t loops = 0;
    std::optional<std::size_t> condition;
};

/// Two loads that are multiplied.
struct Product {
    std::size_t left = 0;
    std::size_t right = 0;
    bool is_reduced = false;  ///< And summed over a block, by `tl.sum`.
};

/// Such a product that is added up.
struct Sum {
    ir::Node node;
    Product product;
    std::uint64_t loops = 0;            ///< Those that it adds up over.
    std::optional<std::size_t> target;  ///< The access, unless it goes into a variable.
};

/// A masked load's fill that goes into a sum, a maximum or a minimum.
struct Spill {
    Fill fill;
    ir::Node reduction;
    library::TritonOp op = library::TritonOp::None;
};

struct DeviceLoop {
    ir::Node node;
    std::uint64_t bit = 0;
    Polynomial pass;                  ///< The atom that counts its passes.
    std::optional<Polynomial> start;  ///< Of a counted loop, as are the next two.
    std::optional<Polynomial> stop;
    std::optional<Polynomial> step;
    Reach reach = Reach::All;
    bool is_unrolled = false;  ///< By `tl.static_range`, and so short.
};

/// What one thread of a kernel does with memory, with each address as a polynomial in the thread's and block's
/// indices, the loops' passes and the arguments. Device functions of the same file are followed.
struct Kernel {
    const Facts* facts = nullptr;
    ir::Node function;
    std::vector<KernelLaunch> launches;
    std::vector<ir::Node> functions;  ///< Itself, and those that it is followed into.
    bool is_triton = false;
    bool has_blocks = false;  ///< It makes a block value of more than one element.
    Indices indices;
    std::vector<DeviceArray> arrays;
    std::vector<Access> accesses;  ///< In running order.
    std::vector<DeviceLoop> loops;
    std::vector<Condition> conditions;
    std::vector<Barrier> barriers;
    std::vector<Sum> sums;
    std::vector<Spill> spills;
    std::uint64_t spread_reads = 0;  ///< The `bit` of each read whose value more threads than a leader use.
    ir::Node real_arithmetic;        ///< The first that is seen to be on loaded floating-point numbers, in Triton.
    std::unordered_map<std::uint32_t, Polynomial> numbers;  ///< Of each expression and parameter, by node.

    bool is_global(const Access& access) const { return arrays[access.array].space == Space::Global; }
    const Access* access_at(ir::Node node) const;
    /// The loop round an access. A function that is called twice has each of its loops twice.
    const DeviceLoop* loop_round(const Access& access, ir::Node loop) const;
    std::optional<Polynomial> number_at(ir::Node node) const;
    /// How many passes a loop makes, if the source or the launches settle that.
    std::optional<std::int64_t> passes(const DeviceLoop& loop) const;
    /// Whether there are launches, and none has more than one thread along x.
    bool has_single_lane() const;
    /// A condition and those around it, innermost first.
    std::vector<const Condition*> conditions_from(std::optional<std::size_t> innermost) const;
    /// All that an access has to pass: its mask, and the conditions around it.
    std::vector<Test> tests_of(const Access& access) const;
    /// The loops whose passes change its mask.
    std::uint64_t mask_loops(const Access& access) const;
    /// The accesses to what a parameter points to.
    std::vector<const Access*> accesses_through(ir::Node parameter) const;
    /// Whether those are all that may touch it.
    bool keeps_in_sight(ir::Node parameter) const;
};

/// Each kernel is analyzed once, and lasts as long as the facts of its unit.
const Kernel& analyze_kernel(const Facts& facts, ir::Node function);

/// The one that a launch runs, or null.
const Kernel* analyze_launched(const KernelLaunch& launch);

/// All of a unit's kernels.
const std::vector<std::reference_wrapper<const Kernel>>& analyze_kernels(const Facts& facts);

}  // namespace gpucheck::facts
