#pragma once

#include <optional>

#include "analyzer/facts/facts.h"
#include "fixers/waiting/progress.h"
#include "fixers/waiting/scalar_read.h"

namespace gpucheck::fixers {

/// For `values.append(x.item())`, collects the tensors and reads them with one `.tolist()` after the loop.
std::optional<Rewrite> defer_list(const facts::Facts& facts, const ScalarRead& read, const Progress& progress);

}  // namespace gpucheck::fixers
