#pragma once

#include <string_view>

#include "fixers/safety/rewrite.h"

// What the fixes that change a network do where its caller meets it.
namespace gpucheck::fixers {

/// Appends `.float()` or the like to each tensor that the code takes out of what a call of a transformers model gives.
/// Nothing if some of that goes out of sight, or into another file.
Change convert_fields(const facts::Facts& facts, ir::Node call, std::string_view postfix);

/// Whether all that the program gives its transformers models is tokens.
bool feeds_only_text(const facts::Facts& facts);

}  // namespace gpucheck::fixers
