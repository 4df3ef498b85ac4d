#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/facts/facts.h"
#include "analyzer/findings/finding.h"
#include "analyzer/flow/aliases.h"
#include "fixers/edit/edit.h"

namespace gpucheck::fixers {

/// A fix in the making, and the only way to one. A fixer gives its edits and declares its moves, by the functions of
/// the headers beside this one. Each of those checks one kind of move, and the grade follows from what they find.
class Rewrite {
public:
    /// `at` is any node of the code that is rewritten.
    Rewrite(const facts::Facts& facts, ir::Node at, std::string title)
        : facts_(&facts), at_(at), title_(std::move(title)) {}

    const facts::Facts& facts() const { return *facts_; }

    Rewrite& edit(Change change);
    Rewrite& edit(const std::vector<Change>& changes);

    /// Takes in the edits, names and grade of another rewrite of the same function. An edit that both make is made
    /// once. False, with nothing changed, if the other is refused or their edits overlap.
    bool absorb(const Rewrite& other);
    /// Whether one of its edits replaces some of a node, or adds to it.
    bool touches(ir::Node node) const;

    /// A name for a new variable at a node, as `unused_name` picks it. The fix carries it, so that no other fix of the
    /// same pass takes it too.
    std::string fresh_name(ir::Node at, std::string_view stem, std::string_view value = {});
    /// Notes a name that was picked in another way.
    Rewrite& binds(findings::Binding binding);

    /// The fix is known to be wrong, so there is none.
    Rewrite& refuse_if(bool is_wrong);
    /// It rests on something unproven, worded to follow "assumes that".
    Rewrite& assume(std::string assumption);
    Rewrite& assume_unless(bool is_proven, std::string assumption);
    /// The same, for an assumption that a run with no GPU cannot test.
    Rewrite& assume_on_gpu_unless(bool is_proven, std::string assumption);
    /// It needs something to stay the same: proven, assumed, or refused if a change is in sight.
    Rewrite& need(flow::Change change, std::string assumption);
    /// It assumes something of code outside the project, and raises at once where that is wrong.
    Rewrite& assume_or_raise(std::string assumption);
    /// It changes precision or the random stream, as a clause says.
    Rewrite& approximate(std::string change);
    /// With no GPU, the new code does just what the old did.
    Rewrite& acts_on_gpu();
    /// The new code is valid TorchScript wherever the old was.
    Rewrite& keeps_to_torchscript();
    /// It imports a helper module. Fixers call `use_helper`.
    Rewrite& needs_helper(std::string_view module);
    /// Other fixes of its file go first.
    Rewrite& goes_last();

    const std::vector<findings::Binding>& bindings() const { return bindings_; }
    bool is_refused() const { return is_refused_; }
    bool is_safe() const { return !is_refused_ && safety_ == findings::Safety::Safe; }

    /// Checks what holds for any edit (TorchScript, notebook cells), and gives the graded fix.
    std::optional<findings::Fix> finish();

private:
    Rewrite& note(findings::Safety safety, std::vector<std::string>& notes, std::string text);

    const facts::Facts* facts_;
    ir::Node at_;
    std::string title_;
    std::vector<Change> changes_;
    std::vector<std::string> assumptions_;
    std::vector<std::string> approximations_;
    std::vector<findings::Binding> bindings_;
    std::string helper_;
    findings::Safety safety_ = findings::Safety::Safe;
    bool is_refused_ = false;
    bool needs_gpu_ = false;
    bool is_torchscript_ = false;
    bool is_last_ = false;
};

}  // namespace gpucheck::fixers
