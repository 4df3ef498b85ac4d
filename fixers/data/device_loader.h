#pragma once

#include <optional>

#include "analyzer/data/datasets.h"
#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Makes a `DataLoader(...)` of fixed samples collate them once, and take each batch with one subscript. They are kept
/// on the device if every batch goes there first.
std::optional<findings::Fix> collate_once(const facts::Facts& facts, ir::Node loader, const data::Source& source);

}  // namespace gpucheck::fixers
