#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"
#include "fixers/edit/edit.h"

namespace gpucheck::fixers {

/// Gives a `DataLoader(...)` an argument. The keys of any `**settings` must all be in sight, and not hold this one.
Change set_loader_option(const facts::Facts& facts, ir::Node loader, std::string_view keyword,
                         const std::string& value);

/// Makes a `DataLoader(...)` pin its batches.
std::optional<findings::Fix> pin_batches(const facts::Facts& facts, ir::Node loader);

}  // namespace gpucheck::fixers
