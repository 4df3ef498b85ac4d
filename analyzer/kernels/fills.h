#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "analyzer/facts/facts.h"

// What the lanes that a mask switches off hold, as a loaded block goes through arithmetic.
namespace gpucheck::facts {

enum class FillValue : std::uint8_t { Zero, Lowest, Highest, Other };

struct Fill {
    std::size_t load = 0;  ///< The access.
    FillValue value = FillValue::Zero;
    bool is_least = false;   ///< No other lane is below zero.
    std::uint8_t lanes = 0;  ///< The axes along which the mask varies.
};

/// An operand, as far as it matters to a fill.
struct FillOperand {
    std::optional<Fill> fill;
    bool is_data = false;  ///< Computed from memory.
    bool is_even = false;  ///< The same in the masked lanes as in the others.
};

/// What an `other=` argument fills with. A very large number stands for an infinity, and none gives zeros in practice.
std::optional<FillValue> fill_written(const Facts& facts, ir::Node other);

/// The fill of an arithmetic operation's result, where that is sure.
std::optional<Fill> combine_fills(ir::Op op, const FillOperand& left, const FillOperand& right);

Fill negated(Fill fill);
Fill absolute(Fill fill);
std::optional<Fill> exponential(Fill fill);

}  // namespace gpucheck::facts
