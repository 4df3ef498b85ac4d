#pragma once

#include "analyzer/facts/facts.h"

namespace gpucheck::compiled {

/// Whether a unit asks to compile something of which `trace_of` says nothing: a library's module, a value that is not
/// known, or code whose compiled form is bypassed.
bool compiles_unfollowed_code(const facts::Facts& facts);

}  // namespace gpucheck::compiled
