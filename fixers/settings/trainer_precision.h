#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::fixers {

/// Asks Lightning's `Trainer`, transformers' `TrainingArguments` or an `Accelerator` for mixed precision.
std::optional<findings::Fix> set_trainer_precision(const facts::Facts& facts, ir::Node trainer);

}  // namespace gpucheck::fixers
