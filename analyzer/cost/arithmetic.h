#pragma once

#include "analyzer/facts/facts.h"

namespace gpucheck::cost {

/// The seconds that one training step of a network takes in float32, from its layers and the size of its batches.
struct Arithmetic {
    double products = 0;      ///< On the GPU, in matrix products.
    double convolutions = 0;  ///< In convolutions, with the layers between them.
    double traffic = 0;       ///< In reading and writing other activations.
    double host = 0;          ///< In launching all of that.
    /// The code shows no network, or only dense layers of unknown width. The figures are then those of a typical one.
    bool is_guess = false;

    double device() const { return products + convolutions + traffic; }
    /// The part of an eager step that mixed precision saves. Its casts are further launches, so this may be negative.
    double share_of_half_precision() const;
    /// Whether the GPU's time is so much of the step that shortening it pays, at the latest once launches are replayed.
    bool is_heavy() const;
};

/// Of the network that holds a node, or else the largest that its function runs, or else that its program makes.
Arithmetic arithmetic_of(const facts::Facts& facts, ir::Node node);

}  // namespace gpucheck::cost
