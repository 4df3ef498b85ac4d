#pragma once

#include "analyzer/facts/facts.h"

/// Proofs that a tensor's memory does not change, for fixes that read it earlier or later than the program did.
namespace gpucheck::fixers {

/// Whether a value, and every view of it, is only ever read: none is changed, kept or handed to unseen code.
bool is_only_read(const facts::Facts& facts, ir::Node expression);

/// Whether an expression gives memory that was made for it, and that nothing changes afterwards.
bool is_settled(const facts::Facts& facts, ir::Node expression);

/// Whether a variable holds a tensor that a factory has just made, and that nothing uses before a loop does.
bool is_new_before(const facts::Facts& facts, ir::Node name, ir::Node loop);

/// Whether running a node changes no tensor or array in place.
bool changes_no_data(const facts::Facts& facts, ir::Node node);

}  // namespace gpucheck::fixers
