#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"

namespace gpucheck::rules {

using facts::Context;
using facts::Effect;
using facts::Facts;
using facts::Fate;
using facts::Heat;
using facts::LoopKind;
using facts::Place;
using facts::Tag;
using facts::Trait;
using facts::Value;
using facts::ValueKind;
using findings::Finding;
using findings::Level;
using ir::Kind;
using ir::Node;
using ir::Op;

/// A finding before arbitration. Its methods chain.
struct Draft {
    const Facts* facts = nullptr;
    Finding finding;
    Node node;
    Node replaced;
    bool wants_fix = true;

    Draft& level(Level level);
    /// Adds the loop and calls that make the reported node, or another one, hot.
    Draft& because_hot(Node hot = {});
    /// Adds where a value reached the device.
    Draft& because_placed(Node value);
    Draft& because(Node cause, std::string text);
    Draft& because(ir::Location cause, std::string text);
    /// Calls `make` at once, unless the rule has found very many in this unit already.
    Draft& fix(const std::function<std::optional<findings::Fix>()>& make);
    /// The remedy replaces this loop, and with it the waits and copies inside.
    Draft& replaces(Node loop);
};

/// Collects the findings of one rule. A rule is `void check_<name>(const Facts&, Report&)`, in the file beside its
/// page.
class Report {
public:
    Report(const Facts& facts, const findings::RuleInfo& rule, std::deque<Draft>& drafts)
        : facts_(&facts), rule_(&rule), drafts_(&drafts) {}

    /// Marks a node, or the header of a loop.
    Draft& add(Node node, std::string message, std::string remedy);

private:
    const Facts* facts_;
    const findings::RuleInfo* rule_;
    std::deque<Draft>* drafts_;
    std::size_t count_ = 0;
};

/// A node's source in backticks, on one line, and shortened if it is long.
std::string quote(Node node);

}  // namespace gpucheck::rules
