#pragma once

#include <string_view>

#include "analyzer/facts/facts.h"

namespace gpucheck::facts {

// Signs that the author weighed a cost and chose it.

/// Whether a branch round a node tests a setting named by one of the words, and the setting is not on by default.
bool is_opted_into(const Facts& facts, ir::Node node, std::string_view words);

/// Whether the function, the class, a guard or the comment on the line says that data is offloaded to the host.
bool offloads_on_purpose(const Facts& facts, ir::Node node);

}  // namespace gpucheck::facts
