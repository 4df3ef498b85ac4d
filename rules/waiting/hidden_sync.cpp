#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "analyzer/facts/control.h"
#include "analyzer/facts/link/linked.h"
#include "analyzer/facts/passes.h"
#include "fixers/defer_read.h"
#include "rules/check.h"
#include "rules/waiting/host_reads.h"
#include "rules/waiting/needed_reads.h"

namespace gpucheck::rules {
namespace {

/// Reads that one remedy removes. The first is reported.
using Cause = std::vector<const HostRead*>;

constexpr std::ptrdiff_t nearby = 32;

Node without_negation(Node mask) { return mask.is(Kind::Unary, Op::Invert) ? mask.value() : mask; }

/// Selections by one mask or in one statement, and tests of one variable.
bool has_same_cause(const Facts& facts, const HostRead& a, const HostRead& b) {
    if (a.selects != b.selects || a.node.function_or_root() != b.node.function_or_root() ||
        a.node.enclosing(Kind::Loop) != b.node.enclosing(Kind::Loop) || facts::exclusive(a.node, b.node))
        return false;
    if (a.selects && a.node.statement() == b.node.statement()) return true;
    if (!a.selects && (!a.node.is(Kind::Name) || !b.node.is(Kind::Name))) return false;
    const Node first = without_negation(a.value);
    const Node second = without_negation(b.value);
    return ir::same_code(first, second) && facts.definitions(first) == facts.definitions(second);
}

std::vector<Cause> group_by_cause(const Facts& facts, const std::vector<HostRead>& reads) {
    std::vector<Cause> causes;
    for (const HostRead& read : reads) {
        const auto shares = [&](const Cause& cause) {
            return has_same_cause(facts, *cause.front(), read) || has_same_cause(facts, *cause.back(), read);
        };
        const auto same = std::find_if(causes.end() - std::min(std::ssize(causes), nearby), causes.end(), shares);
        (same == causes.end() ? causes.emplace_back() : *same).push_back(&read);
    }
    return causes;
}

/// `x = x[keep]`: the next pass selects from what this one kept.
bool shrinks_its_input(Node selection) { return ir::same_code(selection.statement().target(), selection.object()); }

std::string remedy_for_selection(const Facts& facts, const Cause& cause) {
    const HostRead& read = *cause[0];
    if (const Node loop = facts::repeating_loop(read.node)) {
        const facts::Passes passes(facts, loop);
        if (passes.is_invariant(read.value)) return "Find the indices once, before the loop, and index with those";
        if (facts.heat(read.node) == Heat::Inner && passes.varies(read.value) && !shrinks_its_input(read.node))
            return "Select for all passes at once, before the loop, and split the result by counts that are read once";
    }
    if (cause.size() > 1) return "Find the indices once, with `nonzero`, and index with those";
    return "Keep the full size, with `torch.where`, `masked_scatter` or the mask as a weight";
}

/// Whether a value follows from the pass's own item, and not from what earlier passes left.
bool is_per_item(const Facts& facts, Node loop, Node value) {
    const facts::Passes passes(facts, loop);
    const auto is_inside = [&](Node carried) { return value.contains(carried); };
    return facts.loop_kind(loop) != LoopKind::Parts && passes.varies(value) &&
           std::ranges::none_of(passes.carried_reads(), is_inside);
}

std::string remedy(const Facts& facts, const Cause& cause) {
    const HostRead& read = *cause[0];
    if (read.selects) return remedy_for_selection(facts, cause);
    const Node loop = facts::repeating_loop(read.node);
    if (facts.on_device(loop.iterable()) && !read.bulk && !facts.value(loop.iterable()).has(Trait::Uncertain)) {
        const facts::Passes passes(facts, loop);
        const Node tested = read.value.is(Kind::Binary) ? read.value.left() : read.value;
        if (passes.is_variable(facts.resolve(tested)) ||
            passes.is_variable(facts::base_of(facts, facts.resolve(tested))))
            return fmt::format("Read {} once, with `.tolist()`, and loop over that", quote(loop.iterable()));
    }
    if (loop && facts.heat(read.node) == Heat::Inner && is_per_item(facts, loop, read.value))
        return "Compute it for all items at once, before the loop, and read them with one `.tolist()`";
    if (read.node.statement().condition().contains(read.node))
        return "Choose on the device, with `torch.where`, or test a value that the host already has";
    return "Keep the value on the device, and read it once after the loop or every few steps";
}

/// A helper that hands back a whole array, or sums up a long run, leaves its caller little choice and little to gain.
bool ends_a_helper(const Facts& facts, const HostRead& read) {
    if (!facts.is_python() || read.node.enclosing(Kind::Loop)) return false;
    const facts::Linked& linked = facts.linked();
    const auto has_run = [&](const facts::Site& site) {
        return linked.regions[site.facts->region(site.node).index].holds_work;
    };
    const std::vector<facts::Site> sites = facts::call_sites(facts, read.node);
    const auto is_beside_a_run = [&](const facts::Site& site) {
        return !site.node.enclosing(Kind::Loop) && has_run(site);
    };
    if (read.bulk) return !facts.sometimes(read.node, Context::Forward);
    return read.node.callee().name() == "item" && (has_run({&facts, read.node.function_or_root().body()}) ||
                                                   (!sites.empty() && std::ranges::all_of(sites, is_beside_a_run)));
}

}  // namespace

void check_hidden_sync(const Facts& facts, Report& report) {
    const std::vector<HostRead> reads = hot_host_reads(facts);
    std::uint32_t last_line = 0;
    for (const Cause& cause : group_by_cause(facts, reads)) {
        const HostRead& read = *cause[0];
        const std::uint32_t line = facts.source().line_of(read.node.span().begin);
        const auto needed = [&](const HostRead* one) { return is_needed(facts, *one, reads); };
        if (line == last_line || std::ranges::any_of(cause, needed)) continue;
        last_line = line;
        const bool inner = facts.heat(read.node) == Heat::Inner;

        const std::string_view joint = read.how.ends_with(" it") ? "" : ", which";
        Draft& draft = report.add(read.node,
                                  fmt::format("{} {}{} makes the host wait for the GPU {}", quote(read.node), read.how,
                                              joint, inner ? "many times a step" : "on every step"),
                                  remedy(facts, cause));
        draft.level(inner && !ends_a_helper(facts, read) ? Level::Warning : Level::Note)
            .because_placed(read.value)
            .because_hot()
            .fix([&] { return fixers::defer_read(facts, read.node); });
        for (const HostRead* const again : std::span(cause).subspan(1)) {
            if (facts.source().line_of(again->node.span().begin) != line) draft.because(again->node, "and again here");
        }
    }
}

}  // namespace gpucheck::rules
