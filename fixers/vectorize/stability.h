#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/facts/facts.h"

namespace gpucheck::fixers {

/// Whether a tensor or list, spelled `text` and read at `source`, keeps its contents while a loop runs. Where that
/// rests on code that cannot be seen, says so in `assumptions`. `source` is absent if only a helper reads it.
bool is_unchanged_in(const facts::Facts& facts, ir::Node loop, const std::string& text, ir::Node source,
                     std::set<std::string>& assumptions);

/// What a node may change in place: by a store, a method, or a function of the project that it is passed to.
std::vector<ir::Node> changed_at(const facts::Facts& facts, ir::Node node);

/// Whether the loop's own text changes a value in place.
bool is_changed_by_name(ir::Node loop, std::string_view text);

/// The tensor that an element or row belongs to: `x` of `x[i][j]`.
ir::Node subscripted(ir::Node node);

}  // namespace gpucheck::fixers
