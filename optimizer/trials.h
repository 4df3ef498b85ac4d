#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "optimizer/plan.h"
#include "runtime/verify/compare.h"
#include "runtime/verify/program.h"

namespace gpucheck::optimizer {

/// What one kind of fix gains, beside all the others.
struct Gain {
    std::string change;
    double speed_up = 1;
};

/// The input runs, but shows no results that could be compared.
class Incomparable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The input and the output, as they ran. There are times only if a fix was made.
struct Evidence {
    runtime::verify::Timing before;
    runtime::verify::Timing after;
    runtime::verify::Comparison comparison;
    std::vector<Gain> gains;  ///< The largest first.
};

/// Told what is about to run: "Trying 3 fixes".
using Announce = std::function<void(std::string_view)>;

/// Adds the wanted fixes to an empty plan a group at a time, and keeps those that leave the results alone and the
/// program no slower. An assuming fix is kept only if the run tests it. The workspace's overlay ends up holding the
/// changes. Throws if the input itself cannot be judged.
Evidence try_fixes(engine::Workspace& workspace, const std::string& input, const engine::FixFilter& wanted,
                   const runtime::verify::Settings& settings, const Announce& announce, Plan& plan);

}  // namespace gpucheck::optimizer
