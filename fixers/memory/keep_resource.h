#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/facts/resources.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Keeps a stream or a device buffer that a Python method makes at each call in its object. A buffer grows on demand.
std::optional<findings::Fix> keep_resource(const facts::Facts& facts, const facts::Acquisition& acquisition);

}  // namespace gpucheck::fixers
