#pragma once

#include "rules/loops/item_loop.h"

namespace gpucheck::rules {

/// Whether a value that one pass makes ends up in `torch.stack`.
bool is_stacked(const Facts& facts, Node value);

/// Whether the passes take tensors out of a list, give each a size of its own, or make a matrix for each.
bool has_ragged_items(const Facts& facts, const ItemLoop& items);

/// Whether something keeps the passes of a loop from being one batch: their sizes, weights or state differ, or the
/// author keeps them apart on purpose. `work` is what each pass runs.
bool resists_batching(const Facts& facts, const ItemLoop& items, Node work);

}  // namespace gpucheck::rules
