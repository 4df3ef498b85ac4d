#pragma once

#include "rules/check.h"

namespace gpucheck::rules {

/// The innermost loop of its function that repeats a node, if that loop's body is hot.
Node hot_loop_round(const Facts& facts, Node node);

/// Whether anything in one pass of a loop, or one run of a function, gives the wait in it a purpose.
bool is_needed_in(const Facts& facts, Node scope, Node wait);

/// Whether its loop, its function or a hot caller does. `level` counts the callers that were followed to get here.
bool is_needed(const Facts& facts, Node wait, int level = 0);

}  // namespace gpucheck::rules
