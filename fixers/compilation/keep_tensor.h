#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fixers/safety/rewrite.h"

namespace gpucheck::fixers {

/// A Python number becomes a tensor with no axes. Refuses unless all that uses it works as well with one.
void becomes_tensor(Rewrite& rewrite, ir::Node number);

/// The same for all that reads an assigned name.
void reads_become_tensors(Rewrite& rewrite, ir::Node target);

/// Replaces `x.item()`, `float(x)` or `math.sqrt(x)` by the tensor, without its history.
std::optional<findings::Fix> keep_tensor(const facts::Facts& facts, ir::Node read);

/// The text of a node, with some edits inside it made.
std::optional<std::string> edited_text(ir::Node node, const std::vector<Change>& changes);

}  // namespace gpucheck::fixers
