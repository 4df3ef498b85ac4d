#pragma once

#include <cstdint>
#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

inline constexpr std::int64_t most_workers = 8;

/// Gives a `DataLoader(...)` more workers than the `count` that it has. A count that is a default stays one, so that a
/// user's own choice still holds.
std::optional<findings::Fix> add_workers(const facts::Facts& facts, ir::Node loader, std::int64_t count);

}  // namespace gpucheck::fixers
