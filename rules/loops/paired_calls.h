#pragma once

#include "rules/check.h"

namespace gpucheck::rules {

/// Reports a step that runs one network twice where one batch would do, as guidance and preference scoring do.
void report_paired_calls(const Facts& facts, Report& report);

}  // namespace gpucheck::rules
