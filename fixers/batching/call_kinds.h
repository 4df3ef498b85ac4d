#pragma once

#include <string>

#include "analyzer/facts/facts.h"
#include "fixers/batching/ownership.h"

// What `gpu_batching` makes of one call.
namespace gpucheck::fixers {

/// The dotted name of a function that is not the project's, or nothing for a method of an object.
std::string outside_name(const facts::Facts& facts, ir::Node callee);

/// Whether a call is of one of the methods of a model that it stands in for, or that lead to one of those.
bool is_batched_method(ir::Node call);

/// Whether it can batch a call of a model.
bool is_batchable(const facts::Facts& facts, ir::Node call);

/// Whether a model's cache goes nowhere but into that model's next call, which accepts a stand-in.
bool is_only_handed_back(const Frame& frame, ir::Node cache);

/// Whether a call is of `print` or of a logger's method. Those are held back until the item's turn.
bool is_held_back(const facts::Facts& facts, ir::Node call);

}  // namespace gpucheck::fixers
