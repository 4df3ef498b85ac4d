#pragma once

#include <cstdint>

#include "analyzer/facts/facts.h"

namespace gpucheck::facts {

/// The weights of the layer that a term makes: 0 if it makes none, and INT64_MAX if its size cannot be seen.
std::int64_t weights_made_by(const Linked& linked, TermRef term);

/// Up to this many weights in the largest layer, the casts of mixed precision cost more than the products gain.
inline constexpr std::int64_t small_layer = std::int64_t{1} << 19;

/// Whether a term makes a layer that is seen to be large, or is of a kind that mostly is: convolution, attention, or a
/// whole pretrained model.
bool makes_heavy_layer(const Linked& linked, TermRef term);

/// A network in half or double precision.
inline bool is_cast_model(const Value& value) {
    return value.is(ValueKind::Module) && value.dtype != DType::Unknown && value.dtype != DType::Float32;
}

/// What a training step runs.
struct Network {
    /// The most weights in any one layer, as in `Program`, and the program's own where the layers cannot be told.
    std::int64_t largest_layer = 0;
    /// It has only linear and recurrent layers, and none that is seen to be large.
    bool is_plain = true;
    bool needs_float32 = false;  ///< It makes complex numbers, or differentiates its output twice over.
};

/// Of the step that holds a node.
Network network_run_by(const Facts& facts, ir::Node node);

/// Whether a function, or one that leads to it, also trains.
bool runs_with_training(const Linked& linked, FunctionRef start);

/// Whether a call runs a network that is all the project's own, and that none of the program's casts can apply to.
bool stays_float32(const Facts& facts, ir::Node call);

}  // namespace gpucheck::facts
