#pragma once

#include <vector>

#include "rules/waiting/host_reads.h"

namespace gpucheck::rules {

/// Whether the program cannot do without a read: it stops a loop, delivers a result, or feeds work that only the host
/// can do. `all` are the reads of the unit.
bool is_needed(const Facts& facts, const HostRead& read, const std::vector<HostRead>& all);

}  // namespace gpucheck::rules
