// Carries tracing from the sites down the call graph.

#include "analyzer/compiled/model.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <memory>
#include <tuple>

#include "analyzer/compiled/constants.h"

namespace gpucheck::compiled {
namespace {

bool leads_to_error(const Linked& linked, TermRef term) {
    for (facts::RegionRef at = linked.index.region_of(term); at; at = linked.index.parent(at)) {
        if (linked.index[at].guard == facts::Guard::Error) return true;
    }
    return false;
}

void settle_branches(Model& model, FunctionRef function) {
    const cost::Model& costs = *model.linked->costs;
    const cost::Model::Function& own = costs.functions[function.index];
    for (std::uint32_t at = own.first_branch; at < own.last_branch; ++at) {
        const facts::Branch& branch = *costs.branches[at].source;
        if (const auto holds = truth_of(model, model.linked->index.unit(function).ref(branch.condition)))
            model.settled[at] = *holds == branch.outcome;
    }
    const facts::Index& index = model.linked->index;
    each_term(*model.linked, function, [&](TermRef ref, const facts::Term& term) {
        const bool is_choice = term.kind == facts::TermKind::Merge && term.op == ir::Op::Or;
        const bool is_chain = term.kind == facts::TermKind::Binary && (term.op == ir::Op::And || term.op == ir::Op::Or);
        if (!is_choice && !is_chain) return;
        const auto holds =
            truth_of(model, is_chain ? index.operand(ref, 0) : index.unit(ref).ref(facts::TermId(term.detail)));
        if (!holds || (is_chain && *holds != (term.op == ir::Op::Or))) return;
        const TermRef unused = index.operand(ref, is_chain || *holds ? 1 : 0);
        if (unused && term.span.contains(index[unused].span)) model.skipped.emplace(function, index[unused].span);
    });
}

/// What the original of a compiled module is given, or a helper by its other callers, is never traced.
void note_entries(Model& model) {
    const Linked& linked = *model.linked;
    for (const auto& [function, route] : model.routes) {
        std::vector<TermRef>& calls = model.entries[function];
        std::ranges::copy_if(linked.functions[function.index].callers, std::back_inserter(calls),
                             [&](TermRef call) { return model.is_traced(call); });
    }
    for (const Site& site : model.sites) {
        for (const FunctionRef root : site.roots) {
            std::vector<TermRef>& calls = model.entries[root];
            const std::vector<TermRef>& all = linked.functions[root.index].callers;
            const auto is_compiled = [&](TermRef call) { return std::ranges::count(site.calls, call) > 0; };
            const bool are_known = std::ranges::any_of(all, is_compiled);
            std::ranges::copy_if(all, std::back_inserter(calls),
                                 [&](TermRef call) { return !are_known || is_compiled(call); });
        }
    }
}

void spread_tracing(Model& model) {
    const Linked& linked = *model.linked;
    model.routes.clear();
    model.settled.clear();
    model.skipped.clear();
    std::deque<FunctionRef> waiting;
    // A break that raised an error would have been noticed, so a route on which breaks are allowed says more.
    const auto rank = [&](const Route& route) {
        return std::tuple(!model.sites[route.site].is_whole, route.is_certain, !route.call);
    };
    const auto enter = [&](FunctionRef function, const Route& route) {
        if (linked.functions[function.index].is_kernel || !linked.index.unit(function).is_python() ||
            std::ranges::binary_search(model.barriers, function))
            return;
        const auto [known, is_new] = model.routes.try_emplace(function, route);
        if (is_new) settle_branches(model, function);
        if (!is_new && rank(route) <= rank(known->second)) return;
        known->second = route;
        waiting.push_back(function);
    };
    for (std::uint32_t at = 0; at < model.sites.size(); ++at) {
        const auto bypass = std::ranges::find(model.bypassed, model.sites[at].term, &Bypassed::site);
        if (bypass != model.bypassed.end() && bypass->never_runs) continue;
        for (const FunctionRef root : model.sites[at].roots) enter(root, {.site = at});
    }
    for (; !waiting.empty(); waiting.pop_front()) {
        const FunctionRef function = waiting.front();
        const Route here = model.routes.at(function);
        each_term(linked, function, [&](TermRef ref, const facts::Term& term) {
            if (linked.targets_of(ref).empty() || !model.is_traced(ref)) return;
            const bool is_certain = here.is_certain && model.reaches(function, term.span) == true &&
                                    !linked.terms[ref.index].effects.has(facts::Effect::Unknown);
            for (const FunctionRef target : linked.targets_of(ref)) enter(target, {here.site, ref, is_certain});
        });
    }
}

}  // namespace

Model::Model(const Linked& project) : linked(&project) {
    find_sites(*this);
    if (sites.empty()) return;
    find_bypasses(*this);
    spread_tracing(*this);
    // Knowing which calls are traced settles more tests.
    note_entries(*this);
    spread_tracing(*this);
    find_pins(*this);
}

const Route* Model::route(FunctionRef function) const {
    const auto found = routes.find(function);
    return found == routes.end() ? nullptr : &found->second;
}

std::optional<bool> Model::reaches(FunctionRef function, ir::Span span) const {
    const std::vector<cost::Model::Branch>& branches = linked->costs->branches;
    const cost::Model::Branch* const innermost = linked->costs->branch_at(function, span);
    const auto [first, last] = skipped.equal_range(function);
    if (std::any_of(first, last, [&](const auto& part) { return part.second.contains(span); })) return false;
    std::optional<bool> result = true;
    for (auto at = innermost == nullptr ? UINT32_MAX : static_cast<std::uint32_t>(innermost - branches.data());
         at != UINT32_MAX; at = branches[at].parent) {
        const auto taken = settled.find(at);
        if (taken != settled.end() && !taken->second) return false;
        if (taken == settled.end() && branches[at].source->is_arm) result.reset();
    }
    return result;
}

bool Model::is_traced(TermRef term) const {
    const FunctionRef function = linked->index.function_of(term);
    return route(function) != nullptr && !leads_to_error(*linked, term) &&
           reaches(function, linked->index[term].span) != false;
}

std::vector<TermRef> Model::sources_of(TermRef term) const {
    constexpr std::size_t most_calls = 24;
    const cost::Sources& sources = linked->costs->sources;
    const bool is_parameter = linked->index[term].kind == facts::TermKind::Parameter;
    const auto known = is_parameter ? entries.find(linked->index.function_of(term)) : entries.end();
    if (known == entries.end() || known->second.empty() || known->second.size() > most_calls) return sources.of(term);
    std::vector<TermRef> all;
    for (const TermRef call : known->second) std::ranges::copy(sources.of(term, call), std::back_inserter(all));
    return all;
}

const Configuration& Model::configuration(FunctionRef function) const {
    static const Configuration untouched;
    const auto found = chosen.find(linked->index.unit(function).program);
    return found == chosen.end() ? untouched : found->second;
}

double Model::runs(TermRef term) const {
    return linked->costs->frequency(linked->index.region_of(term), linked->index[term].span).runs.value;
}

}  // namespace gpucheck::compiled

namespace gpucheck::facts {

void find_compiled(Linked& linked) { linked.compiled = std::make_shared<const compiled::Model>(linked); }

}  // namespace gpucheck::facts
