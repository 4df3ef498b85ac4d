#pragma once

#include <string_view>

// The classes, keywords and members of pretrained models. Each list is separated by spaces.
namespace gpucheck::library {

/// Methods of a class that make an instance.
inline constexpr std::string_view loading_methods = "from_pretrained from_config from_single_file";
/// Endings of the names of transformers' classes.
inline constexpr std::string_view causal_lm_classes = "ForCausalLM LMHeadModel";

}  // namespace gpucheck::library
