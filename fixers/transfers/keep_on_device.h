#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// For an attribute that a method uploads at each call, stores the uploaded tensor in that attribute.
std::optional<findings::Fix> keep_on_device(const facts::Facts& facts, ir::Node upload);

}  // namespace gpucheck::fixers
