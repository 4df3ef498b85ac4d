#pragma once

#include <vector>

#include "rules/waiting/host_reads.h"

namespace gpucheck::rules {

/// Whether the program cannot do without a read: it stops a loop, delivers a result, or feeds work that only the host
/// can do. `all` are the reads of the unit.
bool is_needed(const Facts& facts, const HostRead& read, const std::vector<HostRead>& all);

/// Whether each pass of a loop does something that takes far longer than a wait.
bool hides_waits(const Facts& facts, Node loop);

/// Whether what is read goes on to be a shape, a slice's bound or the sizes of a split, so that it cannot wait.
bool gives_a_size(const Facts& facts, const HostRead& read);

}  // namespace gpucheck::rules
