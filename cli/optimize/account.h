#pragma once

#include <string>
#include <vector>

#include "optimizer/destination.h"
#include "optimizer/trials.h"
#include "reports/report.h"

namespace gpucheck::cli {

/// What changed and on what assumptions, at the input's lines; then what remains, at the output's.
std::string render_account(const optimizer::Plan& plan, const optimizer::Destination& destination,
                           const reports::Context& context);

/// How much slower a step is without each kind of fix.
std::string render_gains(const std::vector<optimizer::Gain>& gains);

}  // namespace gpucheck::cli
