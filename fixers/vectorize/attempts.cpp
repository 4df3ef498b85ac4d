#include "fixers/vectorize/attempts.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gpucheck::fixers {

using namespace nest;

namespace {

constexpr std::size_t max_hints = 6;

/// The rank that all callers give a value.
struct Hint {
    int rank = 0;
    std::string check;
    std::string guess;  ///< What to say, if no caller shows it.
};

Hint hint_for(Ref source, int rank, std::string guess = {}) {
    return {rank - source->type.rank.offset, fmt::format("{}.dim() == {}", source->text, rank), std::move(guess)};
}

Refs unranked_sources(const Nest& nest) {
    Refs roots = roots_of(nest);
    for (const auto& [node, site] : nest.sites) roots.push_back(site.value);
    Refs found;
    for (const Ref root : roots) {
        for (const Ref source : sources(root)) {
            if (!source->type.rank.known() && source->type.sort != Sort::List && std::ranges::count(found, source) == 0)
                found.push_back(source);
        }
    }
    return found;
}

/// Keeps the implied ranks that no caller contradicts, and returns what callers show of the others.
std::map<Symbol, Hint> weigh_ranks(const Nest& nest, Approach& approach) {
    const ImpliedRanks implied = implied_ranks(nest);
    approach.ranks = implied.ranks;
    approach.flattened = implied.unchecked;
    std::map<Symbol, Hint> hints;
    for (const Ref source : unranked_sources(nest)) {
        const Rank rank = source->type.rank;
        const std::optional<int> seen = source->known->seen_rank();
        const auto found = implied.ranks.find(rank.symbol);
        const auto differs = [&](const facts::Value& value) {
            return value.is_tensor() && value.rank >= 0 && value.rank != found->second + rank.offset;
        };
        const bool is_contradicted = found != implied.ranks.end() && std::ranges::any_of(source->known->seen, differs);
        const auto suggested = implied.suggested.find(rank.symbol);
        if (suggested != implied.suggested.end() && is_contradicted) {
            approach.ranks.erase(rank.symbol);
            approach.flattened.erase(rank.symbol);
            if (seen) hints.try_emplace(rank.symbol, hint_for(source, *seen));
        } else if (suggested != implied.suggested.end() && suggested->second && !seen) {
            approach.guesses.insert("each pass takes a single position from `" + source->text + "`");
        } else if (is_contradicted) {
            approach.flattened.insert(rank.symbol);
        } else if (found != implied.ranks.end() && seen) {
            approach.flattened.erase(rank.symbol);
        } else if (seen && source->type.is_tensor() && hints.size() < max_hints) {
            hints.try_emplace(rank.symbol, hint_for(source, *seen));
        }
    }
    for (const Ref source : likely_vectors(nest)) {
        if (!approach.ranks.contains(source->type.rank.symbol) && !source->known->seen_rank())
            hints.try_emplace(source->type.rank.symbol,
                              hint_for(source, 1, "`" + source->text + "` has one dimension"));
    }
    for (const auto& [node, site] : nest.sites) {
        const Ref base = access_of(site.value).base;
        const auto leaves_none = [&, load = site.value](const facts::Value& value) {
            return value.rank == base->type.rank.offset - load->type.rank.offset;
        };
        if (site.value->is(Form::Load) && base->known != nullptr && !site.value->type.rank.known() &&
            std::ranges::any_of(base->known->seen, leaves_none))
            approach.may_have_scalars = true;
    }
    return hints;
}

Approach with_hints(Approach approach, const std::map<Symbol, Hint>& hints) {
    for (const auto& [symbol, hint] : hints) {
        approach.ranks[symbol] = hint.rank;
        approach.checks.push_back(hint.check);
        if (!hint.guess.empty()) approach.guesses.insert(hint.guess);
    }
    return approach;
}

}  // namespace

std::optional<findings::Fix> first_fix(const facts::Facts& facts, ir::Node loop, ir::Node root,
                                       const Rewrite& rewrite) {
    Surroundings surroundings(facts, loop);
    const auto attempt = [&](const Approach& approach) -> std::optional<findings::Fix> {
        try {
            return rewrite(*read_nest(surroundings, root, approach.ranks), approach);
        } catch (const Refusal&) {
            return std::nullopt;
        }
    };
    Approach proven;
    std::map<Symbol, Hint> hints = weigh_ranks(*read_nest(surroundings, root, {}), proven);
    if (auto fix = attempt(proven)) return fix;
    if (auto fix = hints.empty() ? std::nullopt : attempt(with_hints(proven, hints))) {
        for (const auto& [symbol, hint] : std::map(hints)) {
            hints.erase(symbol);
            if (auto simpler = attempt(with_hints(proven, hints))) {
                fix = std::move(simpler);
            } else {
                hints[symbol] = hint;
            }
        }
        return fix;
    }
    proven.uses_vmap = true;
    return attempt(proven);
}

Lines assembled(const Approach& approach, const Lifter& lifter, Lines body, bool is_guarded) {
    if (!lifter.block_header.empty()) body = indented(lifter.block_header, body);
    std::vector<std::string> checks = approach.checks;
    checks.insert(checks.end(), lifter.checks.begin(), lifter.checks.end());
    if (!checks.empty()) body.insert(body.begin(), "assert " + join(checks, " and "));
    if (is_guarded && !lifter.conditions.empty()) body = indented("if " + join(lifter.conditions, " and ") + ":", body);
    body.insert(body.begin(), lifter.preamble.begin(), lifter.preamble.end());
    return body;
}

std::set<std::string> spare_names(const Nest& nest) {
    std::set<std::string> spare = nest.temporaries;
    // The value that such a variable has on entry may still be needed.
    for (const Ref root : roots_of(nest)) {
        walk(root, [&](Ref expr) {
            if (expr->is(Form::Outside)) spare.erase(expr->text);
            return true;
        });
    }
    for (const Axis& axis : nest.axes) {
        for (const Ref bound : {axis.start, axis.stop}) {
            std::erase_if(spare, [&](const std::string& name) {
                return contains(bound, [&](Ref part) { return part->is(Form::Outside) && part->text == name; });
            });
        }
    }
    for (const ir::Node loop : nest.loop().subtree()) {
        const ir::Node target = loop.is(ir::Kind::Loop) && loop.has(ir::Flag::Synthetic) ? loop.target() : ir::Node();
        const auto is_outside = [&](ir::Node other) {
            return other.name() == target.name() && !other.is(ir::Kind::Member) && !nest.loop().contains(other);
        };
        if (target.is(ir::Kind::Name) && std::ranges::none_of(loop.function_or_root().subtree(), is_outside))
            spare.emplace(target.name().str());
    }
    return spare;
}

}  // namespace gpucheck::fixers
