#pragma once

#include "rules/check.h"

namespace gpucheck::rules {

/// Reports each call that asks a helper to work through its items in batches of one.
void report_batches_of_one(const Facts& facts, Report& report);

}  // namespace gpucheck::rules
