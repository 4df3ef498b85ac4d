#include <fmt/core.h>

#include <string>
#include <string_view>

#include "analyzer/compiled/compiled.h"
#include "analyzer/compiled/constexprs.h"
#include "fixers/compilation/unpin.h"
#include "rules/check.h"

namespace gpucheck::rules {
namespace {

using compiled::Pin;

struct Wording {
    std::string_view cause;
    std::string_view remedy;
};

Wording wording_of(Pin pin) {
    switch (pin) {
    case Pin::Attribute:
        return {"changes a module's integer that compiled code takes for a constant", "Keep it in a buffer"};
    case Pin::Instance:
        return {"gives each block another integer, which its compiled code takes for a constant",
                "Keep it in a buffer, so that the blocks share one graph"};
    case Pin::Global:
        return {"changes a global integer that compiled code takes for a constant", "Pass it as an argument"};
    case Pin::Text:
        return {"gives compiled code a new string, which it takes for a constant",
                "Keep the string outside the compiled code"};
    case Pin::Length:
        return {"grows a list whose length compiled code takes for a constant",
                "Return the value and append it outside the compiled code, or write into a tensor of fixed size"};
    case Pin::Subscript:
        return {"changes an integer by which compiled code picks from a Python container or counts a loop",
                "Index a tensor, or compile only the body of the loop"};
    case Pin::Float:
        return {"changes a float that a compiled operation takes for a constant",
                "Pass a tensor where the operation takes one, or change the value in a few large steps"};
    case Pin::Static:
        return {"compiles for fixed shapes and numbers, but an input keeps changing",
                "Leave `dynamic` at its default, or pad to a few sizes"};
    case Pin::Rate:
        return {"changes a learning rate that the compiled step takes for a constant",
                "Give the optimizer a tensor: `lr=torch.tensor(...)`"};
    case Pin::Class: break;
    }
    return {"compiles an instance of a class that is defined anew each time", "Define the class and compile it once"};
}

/// A package serves inputs of any size. A script, or a file by itself, may well have just one.
void report_kernel(const Facts& facts, Report& report, const compiled::Specialization& found) {
    const bool is_likely = found.growth == compiled::Growth::Rows && !found.is_key && compiled::is_imported(facts);
    const std::string_view name = found.parameter.name().str();
    report
        .add(found.parameter,
             fmt::format(found.is_key
                             ? fmt::runtime("`{}` is a key of the autotuner and follows the size of the data, so "
                                            "every configuration is timed again for each new size")
                             : fmt::runtime("`{}` is a `tl.constexpr` that follows the size of the data, so the "
                                            "kernel is compiled again for each new size"),
                         name),
             found.is_key ? "Use the size rounded with `triton.next_power_of_2` as the key"
                          : "Make it an ordinary argument, or round it with `triton.next_power_of_2`")
        .level(is_likely || found.growth == compiled::Growth::Seen ? Level::Warning : Level::Note)
        .because(found.argument.location(), "it is given here")
        .fix([&] { return fixers::pass_at_run_time(facts, found.parameter); });
}

}  // namespace

void check_recompilation(const Facts& facts, Report& report) {
    for (const compiled::Specialization& found : compiled::specializations(facts)) report_kernel(facts, report, found);
    for (const compiled::Recompile& found : compiled::recompiles(facts)) {
        const Wording wording = wording_of(found.pin);
        const bool hits_limit = found.values > library::recompile_limit;
        const Node shown = found.change.parent().target() == found.change ? found.change.parent() : found.change;
        report
            .add(shown,
                 fmt::format("{} {}, so the code is compiled again for each value{}", quote(shown), wording.cause,
                             hits_limit ? fmt::format(", and runs uncompiled after {}", library::recompile_limit) : ""),
                 std::string(wording.remedy))
            .level(hits_limit ? Level::Warning : Level::Note)
            .because(found.use,
                     found.pin == Pin::Class ? "the class is defined here" : "compiled code depends on it here")
            .fix([&] { return fixers::unpin(facts, found); });
    }
}

}  // namespace gpucheck::rules
