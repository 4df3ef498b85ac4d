#pragma once

#include "analyzer/facts/facts.h"

namespace gpucheck::facts {

/// The kernel of the same file that improves on one which is kept to compare it with: `sum_tiled` for `sum_naive`, or
/// `sum_v2` for `sum_v1`. Absent if there is none, or if only the first of the two is ever launched.
ir::Node later_version(const Facts& facts, ir::Node kernel);

}  // namespace gpucheck::facts
