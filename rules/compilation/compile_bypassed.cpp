#include <fmt/core.h>

#include <string>

#include "analyzer/compiled/compiled.h"
#include "fixers/compilation/compile_callee.h"
#include "rules/check.h"

namespace gpucheck::rules {
namespace {

using compiled::Bypass;
using How = Bypass::How;

std::string what_runs(const Bypass& bypass) {
    switch (bypass.how) {
    case How::Dropped: return "nothing calls its result, and it leaves the original as it was";
    case How::Original: return "the code goes on to call the original, and not its result";
    case How::Forward: return "calling `forward` by name skips the compiled code";
    case How::OtherMethod: break;
    }
    return fmt::format("it compiles only `forward`, and `{}` runs on the original", bypass.method.str());
}

std::string remedy_for(const Bypass& bypass) {
    if (bypass.how == How::Forward) return "Call the module itself";
    if (bypass.how != How::OtherMethod) return "Call what `torch.compile` returns, or use `module.compile()`";
    if (bypass.calls_itself) return "Use `module.compile()`, which also covers calls of `self(...)`";
    if (bypass.is_pretrained)
        return "Compile in place with `model.forward = torch.compile(model.forward)`, and keep shapes fixed, as a "
               "static cache does";
    return fmt::format("Compile `{}`, or the parts that it calls", bypass.method.str());
}

}  // namespace

void check_compile_bypassed(const Facts& facts, Report& report) {
    for (const Bypass& bypass : compiled::bypasses(facts)) {
        report
            .add(bypass.call, fmt::format("{} speeds nothing up: {}", quote(bypass.call), what_runs(bypass)),
                 remedy_for(bypass))
            .because(bypass.instead, "this runs uncompiled")
            .fix([&] { return fixers::compile_callee(facts, bypass); });
    }
}

}  // namespace gpucheck::rules
