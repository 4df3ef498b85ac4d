#pragma once

#include "rules/check.h"

namespace gpucheck::rules {

/// Reports the largest table or mask that a function builds from sizes alone on each call, if there is one.
void report_rebuilt_table(const Facts& facts, Node function, Report& report);

}  // namespace gpucheck::rules
