#pragma once

#include <span>
#include <string>

#include "rules/waiting/host_reads.h"

namespace gpucheck::rules {

/// Whether a read only decides if an error is raised, or words it.
bool validates(const Facts& facts, Node read);

/// What removes some reads that have one cause. It depends on what the host does with the first.
std::string remedy_for_reads(const Facts& facts, std::span<const HostRead* const> cause);

}  // namespace gpucheck::rules
