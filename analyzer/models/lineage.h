#pragma once

#include <string_view>
#include <vector>

#include "analyzer/facts/control.h"
#include "analyzer/facts/facts.h"

/// Networks as objects: where one was made, what was done to it, and what becomes of its outputs.
namespace gpucheck::models {

using facts::Facts;
using facts::Site;

/// Where a network comes from, in any file.
struct Lineage {
    std::vector<Site> makers;   ///< A library's loaders and constructors, and calls of the project's classes.
    std::vector<Site> changes;  ///< The calls that move, cast, wrap or switch it on the way.
    std::vector<facts::ClassRef> holders;  ///< The classes that keep it in an attribute on the way.
    bool is_complete = true;               ///< It has a maker, and comes from nowhere else.
    bool is_part = false;                  ///< It is a part of what was made, such as `model.encoder`.

    /// Whether it is complete, and each maker is a row with one of the tags.
    bool is_all(facts::Tags any) const;
    /// Whether a maker or a change is given one of some keywords, or may be through `**`.
    bool may_be_given(std::string_view keywords) const;
    /// Whether a maker or a change calls one of some names, or a method of a class with one.
    bool passes_through(std::string_view names) const;
};

/// Of the network that a call runs: `model(x)`, `self.model(x)`, `model.generate(x)`.
Lineage lineage_of_call(const Facts& facts, ir::Node call);

/// Of the network that an expression gives.
Lineage lineage_of(const Facts& facts, ir::Node model);

/// The expression for the network that a call runs: `model` in `model.generate(x)`.
ir::Node model_of(const Facts& facts, ir::Node call);

/// Whether the class that a library's maker builds ends in one of some words: `ForCausalLM`.
bool is_of_family(const Site& maker, std::string_view endings);

/// Whether each maker builds a causal language model of transformers, with its head.
bool is_causal_lm(const Lineage& lineage);

/// Whether any code that runs with a unit may use one of some members, such as `parameters`, on that network, on a part
/// of it or on a module that holds it.
bool may_be_asked_for(const Facts& facts, const Lineage& lineage, std::string_view members);

}  // namespace gpucheck::models
