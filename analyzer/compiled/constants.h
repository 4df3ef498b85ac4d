#pragma once

#include <optional>

#include "analyzer/compiled/model.h"

namespace gpucheck::compiled {

/// Whether a term is true while it is traced, with every setting at its default. Dynamo follows only the side of a test
/// that is taken, so a switch that nothing in the project turns on hides what is behind it.
std::optional<bool> truth_of(const Model& model, TermRef term);

/// The same, unless it rests on a command-line option or on the environment.
std::optional<bool> fixed_truth_of(const Model& model, TermRef term);

}  // namespace gpucheck::compiled
