#pragma once

#include <cstdint>

#include "analyzer/kernels/host/deliveries.h"

// Which of a buffer's elements a kernel touches, and how it takes them to be laid out.
namespace gpucheck::facts {

/// Whether a kernel stores to every element of a new tensor, and never reads it.
bool overwrites(const Delivery& delivery, const Site& tensor);

/// How a kernel indexes a tensor that it is given.
enum class Indexing : std::uint8_t {
    Unseen,
    Vector,    ///< Along one axis.
    Flat,      ///< Through all its elements in turn.
    RowMajor,  ///< Along several axes, with strides that it computes from sizes.
};
Indexing indexing_of(const Delivery& delivery);

}  // namespace gpucheck::facts
