#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/findings/rule_info.h"
#include "analyzer/ir/source.h"

namespace gpucheck::findings {

/// Replaces a span of the finding's own source. An empty span inserts.
struct Edit {
    ir::Span span;
    std::string text;
};

/// What a fix may do to a program, from the least to the most. Users see two words: safe, and unsafe for the rest.
enum class Safety : std::uint8_t {
    Safe,         ///< Changes rounding, and nothing else.
    Approximate,  ///< Changes precision or the random stream.
    FailsAtOnce,  ///< Assumes something of code outside the project, and raises at once where that is wrong.
    Assuming,     ///< Rests on something unproven.
};

/// A name that a fix introduces.
struct Binding {
    std::string name;
    bool is_local = true;  ///< To the function of the finding, unlike a constant or an attribute.
};

/// A rewrite that applies wholly or not at all. Its edits refer to the unchanged text and do not overlap. An
/// insertion that several fixes make alike, such as an import, is made once.
struct Fix {
    std::string title;  ///< Imperative, with no full stop: "Replace the loops with `a @ b`".
    Safety safety = Safety::Safe;
    std::string assumption;  ///< What an unsafe fix takes for granted or changes.
    std::vector<Edit> edits;
    bool needs_gpu = false;  ///< What it changes, or what could go wrong with it, does not show in a run with no GPU.
    std::vector<Binding> bindings;
    /// Set, in place of edits, if the rewrite would be too hard to read: the technique, in this code's own names.
    std::string sketch;
    /// A Python module that the new code imports. It has to be written beside the file, so the edits alone are not
    /// enough.
    std::string helper;
    bool is_last = false;  ///< It hides the code from other fixes, and so waits until its file has no others.
};

/// One link in the chain that explains a finding. It may lie in another file.
struct Reason {
    ir::Location location;
    std::string text;  ///< A fragment in lower case: "this loop runs once per batch".
};

/// What a finding wastes, by the cost model.
struct Estimate {
    double seconds = 0;  ///< In one run of the program. 0 for a finding that is not about time.
    double share = 0;    ///< Of the step or run that holds it, from 0 to 1.
    /// Orders findings, the largest first, whatever their levels. Those of one cause add up.
    double weight = 0;
    /// This code's counts and the estimate, in lower case with no full stop. Empty if there is none.
    std::string text;
    std::string cause;  ///< The same for the findings of a project that one change would remove. Never empty.
};

/// Why a rule that matched says nothing at a place, or says it at a lower level.
struct Silence {
    const RuleInfo* rule = nullptr;
    ir::Span span;
    std::string reason;  ///< A fragment in lower case: "this is test code".
    bool is_lowered = false;
};

struct Finding {
    const RuleInfo* rule = nullptr;
    Level level = Level::Warning;
    ir::Location location;
    std::string message;          ///< What was seen, quoting the user's code in backticks, with no full stop.
    std::string remedy;           ///< What to do, in the imperative, with no full stop.
    std::vector<Reason> reasons;  ///< In the order of execution, ending just before the finding.
    std::optional<Fix> fix;
    Estimate estimate;
};

}  // namespace gpucheck::findings
