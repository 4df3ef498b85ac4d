#pragma once

#include <optional>

#include "analyzer/findings/finding.h"
#include "analyzer/models/positions.h"

// Fixes that set one option of a network, or of a call of one.
namespace gpucheck::fixers {

using OptionalFix = std::optional<findings::Fix>;

/// Asks a causal language model for the logits of the last positions alone.
OptionalFix keep_last_logits(const facts::Facts& facts, ir::Node call, const models::Positions& used);

/// Freezes the network that a call runs, just after it is made.
OptionalFix freeze_weights(const facts::Facts& facts, ir::Node call, const models::Lineage& lineage);

/// Removes `attn_implementation="eager"`.
OptionalFix use_default_attention(const facts::Facts& facts, ir::Node choice);

/// Passes `need_weights=False`.
OptionalFix skip_attention_weights(const facts::Facts& facts, ir::Node call);

/// Removes the call that switches attention slicing on.
OptionalFix stop_slicing(const facts::Facts& facts, ir::Node call);

/// Merges the adapter that a call loads into its model.
OptionalFix merge_adapter(const facts::Facts& facts, ir::Node loading);

}  // namespace gpucheck::fixers
