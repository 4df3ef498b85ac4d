#pragma once

#include <exception>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fixers/vectorize/code.h"

namespace gpucheck::fixers {

/// Thrown where a rewrite cannot be shown to be right. The caller then tries another way, or offers no fix.
struct Refusal : std::exception {};

inline void require(bool holds) {
    if (!holds) throw Refusal();
}

/// The statements that a rewrite is writing, with the names, imports and assumptions that they need.
class Script {
public:
    /// The new code stands at `place`. It may reuse the names in `spare`, which nothing reads afterwards.
    Script(ir::Node place, std::set<std::string> spare) : place_(place), spare_(std::move(spare)) {}

    void write(std::string line) { lines.push_back(std::move(line)); }
    /// Whether the new code stands for an expression, and statements may come before that.
    bool precedes_expression() const;
    /// A name that is free for a new variable.
    std::string new_name(const std::string& stem);
    /// Assigns code to a new variable, unless it is a name already.
    Code name(const Code& code, const std::string& stem);
    /// A function or constant of a module, as this file spells it.
    std::string spell(std::string_view module, std::string_view member);
    Code torch(std::string_view function, const std::vector<std::string>& arguments) {
        return call_code(spell("torch", function), arguments);
    }
    Code builtin(std::string_view function, const std::vector<std::string>& arguments) const;
    /// The fix that makes the changes and adds the imports. It is unsafe if anything was assumed.
    std::optional<findings::Fix> finish(std::string title, std::vector<Change> changes) const;

    Lines lines;
    std::set<std::string> assumptions;

private:
    ir::Node place_;
    std::set<std::string> spare_;
    std::vector<std::string> taken_;
    std::map<std::string, Spelling, std::less<>> modules_;
};

/// Whether statements may run just before the statement that holds an expression, in place of it: it is always
/// evaluated, once, and nothing with an effect comes first.
bool can_precede(ir::Node expression);

}  // namespace gpucheck::fixers
