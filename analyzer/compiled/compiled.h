#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/facts/facts.h"
#include "analyzer/library/tracing.h"

// The code that `torch.compile` traces, across files. Every question may be asked of an absent node.
namespace gpucheck::compiled {

using facts::Facts;

/// How tracing reaches some code.
struct Trace {
    bool is_whole = false;   ///< Under `fullgraph=True`, where a break raises an error.
    bool is_certain = true;  ///< No test that may go either way, and no guess at a call, lies on the way.
    bool is_root = false;    ///< Its function is the one that is compiled.
    library::Switches switches;
};

/// Nothing for code that is not compiled, that tracing skips, or that only leads to an error.
std::optional<Trace> trace_of(const Facts& facts, ir::Node node);

/// The unit's functions that are traced, at least in part.
std::vector<ir::Node> traced_functions(const Facts& facts);

/// Where the code is compiled, then the calls that lead from there to a node.
std::vector<facts::Cause> why_traced(const Facts& facts, ir::Node node);

/// Whether the program passes the function that a call runs to one of Dynamo's lists of logging functions.
bool is_listed_output(const Facts& facts, ir::Node call);

/// How a test comes out while it is traced, by constants, defaults and `is_compiling()`.
std::optional<bool> outcome_while_traced(const Facts& facts, ir::Node condition);

/// A call of `torch.compile` whose result does not do the work.
struct Bypass {
    enum class How : std::uint8_t {
        Dropped,      ///< Nothing calls the result.
        Original,     ///< The code calls what was passed in.
        OtherMethod,  ///< It calls a method other than `forward`.
        Forward,      ///< It calls `forward` by name, on a module that is compiled in place.
    };
    ir::Node call;
    How how = How::Dropped;
    ir::Location instead;       ///< The call that runs uncompiled, if one is seen.
    ir::Symbol method;          ///< The name that it calls.
    bool calls_itself = false;  ///< That method is the project's, and runs `self(...)`.
    bool is_pretrained = false;
};
std::vector<Bypass> bypasses(const Facts& facts);

/// What a graph is specialized on.
enum class Pin : std::uint8_t {
    Attribute,  ///< An integer that a module holds.
    Instance,   ///< The same, with another value in each of the blocks that are compiled one by one.
    Global,
    Text,
    Length,     ///< Of a list.
    Subscript,  ///< An integer that picks from a Python container, or bounds a loop.
    Float,
    Static,  ///< Any number or shape, under `dynamic=False`.
    Rate,    ///< An optimizer's learning rate.
    Class,
};

/// A value that compiled code is specialized on, and that keeps changing.
struct Recompile {
    ir::Node change;  ///< What changes it, or else the call that compiles.
    ir::Location use;
    ir::Symbol name;  ///< Of the value, where it has one.
    Pin pin = Pin::Attribute;
    double values = 0;  ///< About how many it takes.
};
std::vector<Recompile> recompiles(const Facts& facts);

}  // namespace gpucheck::compiled
