#pragma once

#include <string_view>

#include "analyzer/facts/facts.h"

namespace gpucheck::facts {

// Signs that the author weighed a cost and chose it, or has no reason to care.

/// Whether a branch round a node tests a setting named by one of the words, and the setting is not on by default.
bool is_opted_into(const Facts& facts, ir::Node node, std::string_view words);

/// Whether the function, the class, a guard or the comment on the line says that data is offloaded to the host.
bool offloads_on_purpose(const Facts& facts, ir::Node node);

/// Whether a node is in cold code that is named for converting a model, which is done once.
bool converts_model(const Facts& facts, ir::Node node);

/// Whether it is there, or in cold code that is named for showing a few samples.
bool is_one_off(const Facts& facts, ir::Node node);

/// Whether a decorator of its class or function lets the user select another implementation, so that this one is the
/// plain reference.
bool is_reference_implementation(ir::Node node);

/// Whether a unit is written for other hardware: it always imports PyTorch's extension for TPUs or for Intel's CPUs.
bool targets_other_hardware(const Facts& facts);

/// Whether a node is in the `postprocess` of a transformers pipeline, which is given the outputs on the host.
bool postprocesses_on_host(ir::Node node);

/// Whether a node is hot because a debugging tool registers a hook, which exists to look at values.
bool is_in_debugging_hook(const Facts& facts, ir::Node node);

}  // namespace gpucheck::facts
