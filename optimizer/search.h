#pragma once

#include <optional>
#include <string>

#include "optimizer/trials.h"

namespace gpucheck::optimizer {

/// Chooses the fixes of a training script by measuring its first steps: with all the fixes, without each kind in turn,
/// and with `torch.compile`. Where the script is short enough to run to its end, `try_fixes` first judges the fixes
/// that do not tune it. Nothing, and an untouched plan, if the program is not seen to train.
std::optional<Evidence> tune_training(engine::Workspace& workspace, const std::string& input,
                                      const engine::FixFilter& wanted, const runtime::verify::Settings& settings,
                                      const Announce& announce, Plan& plan);

}  // namespace gpucheck::optimizer
