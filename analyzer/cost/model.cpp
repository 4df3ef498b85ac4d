// Adds work up from terms to loops, functions and their callers.

#include "analyzer/cost/model.h"

#include <algorithm>
#include <utility>

#include "analyzer/cost/prices.h"
#include "analyzer/cost/trips.h"

namespace gpucheck::cost {

using facts::Context;
using facts::Effect;
using facts::Linked;
using facts::RegionKind;
using facts::TermId;
using facts::TermKind;

namespace {

/// Callers come before the functions that they call, except within a cycle.
std::vector<FunctionRef> callers_first(const Linked& linked) {
    std::vector<FunctionRef> order;
    std::vector<bool> seen(linked.functions.size());
    std::vector<std::pair<FunctionRef, std::size_t>> path;
    for (FunctionRef start(0); start.index < seen.size(); ++start.index) {
        if (seen[start.index]) continue;
        seen[start.index] = true;
        for (path.emplace_back(start, 0); !path.empty();) {
            const FunctionRef function = path.back().first;
            const std::vector<TermRef>& callers = linked.functions[function.index].callers;
            if (path.back().second == callers.size()) {
                order.push_back(function);
                path.pop_back();
                continue;
            }
            const FunctionRef caller = linked.index.function_of(callers[path.back().second++]);
            if (!seen[caller.index]) path.emplace_back(caller, 0);
            seen[caller.index] = true;
        }
    }
    return order;
}

Work larger(const Work& a, const Work& b) { return a.seconds() >= b.seconds() ? a : b; }

/// `if self.model is None: load()`, or a load under any test inside a step.
bool is_lazy_load(const Model& model, TermRef term) {
    const facts::Index& index = model.linked->index;
    const Model::Branch* const branch = model.branch_at(index.function_of(term), index[term].span);
    if (branch == nullptr || !model.linked->effects(term).has(Effect::Setup)) return false;
    const TermRef test = index.unit(term).ref(branch->source->condition);
    return branch->chance < 1 || (test && branch->source->is_arm && index[test].op == ir::Op::Is);
}

void add_up(Model& model, FunctionRef ref) {
    const Linked& linked = *model.linked;
    const facts::Unit& unit = linked.index.unit(ref);
    const facts::Function& function = linked.index[ref];
    const auto note_pass = [&](const Run& run) {
        std::uint32_t& pass = model.functions[ref.index].pass;
        if (run && run.forward().seconds() > model.runs[pass].forward().seconds()) pass = model.keep(run);
    };
    for (TermId id = function.begin; id < function.end && !linked.functions[ref.index].is_kernel; ++id.index) {
        const TermRef term = unit.ref(id);
        const facts::TermFacts& own = linked.terms[term.index];
        if (own.effects.empty() && own.targets == 0 && unit.term(id).kind != TermKind::Store) continue;
        Work work = model.work_of(term);
        if (work.host >= 1 && work.passes == 0 && is_lazy_load(model, term)) work.host /= 1000;
        for (const FunctionRef target : linked.targets_of(term))
            note_pass(Run(model.runs[model.functions[target.index].pass]));
        if (own.effects.has(Effect::RunsModel) && work.passes == 1) {
            // Its code may launch more than its layers show.
            Run run = model.network_called_by(term);
            if (!own.effects.has({Effect::Generate, Effect::Wait})) run.layers.launches = work.launches;
            note_pass(run);
        }
        const RegionRef region = unit.ref(unit.term(id).region);
        model.regions[region.index].work += work * model.times(region, unit.term(id).span);
    }
    const RegionRef root = linked.index.region_of(ref);
    for (RegionRef at(model.end_of(ref).index - 1); at != root; --at.index) {
        const Model::Region& inner = model.regions[at.index];
        model.regions[linked.index.parent(at).index].work += inner.work * Count{1, inner.trips.basis};
    }
}

}  // namespace

Model::Model(const Linked& project)
    : linked(&project),
      sources(project),
      regions(project.regions.size()),
      functions(project.functions.size()),
      networks(project.index.units.size()) {
    for (RegionRef ref(0); ref.index < regions.size(); ++ref.index) {
        if (project.index[ref].kind == RegionKind::Loop)
            regions[ref.index].trips = known_trips(sources, ref).value_or(Count{0, Basis::Typical});
    }
    for (const facts::Unit& unit : project.index.units) {
        for (const facts::Branch& branch : unit.summary->branches) {
            Count& trips = regions[unit.ref(branch.region).index].trips;
            const Size limit = limit_set_by(sources, unit, branch);
            if (limit && (trips.value == 0 || limit->value < trips.value)) trips = *limit;
        }
    }
    const std::vector<FunctionRef> order = callers_first(project);
    count_layers(*this, order);
    spread_frequencies(*this, order);
    for (auto at = order.rbegin(); at != order.rend(); ++at) add_up(*this, *at);
}

RegionRef Model::end_of(FunctionRef function) const {
    const FunctionRef next(function.index + 1);
    return next.index < functions.size() ? linked->index.region_of(next) : RegionRef(regions.size());
}

Work Model::work_of(TermRef term) const {
    const facts::Effects effects = linked->terms[term.index].effects;
    Work called;
    for (const FunctionRef target : linked->targets_of(term)) {
        if (!linked->functions[target.index].is_cached)
            called = larger(called, pass_of(linked->index.region_of(target)) * runs_per_call(term, target).value);
    }
    if (effects.has(Effect::RunsModel)) {
        const Work network = network_called_by(term).forward();
        const double passes = passes_in(sources, term);
        // Generating a token is bound by its launches.
        called.launches = std::max(called.launches, network.launches * passes);
        called.device = std::max(called.device, network.device);
        called.waits += passes - 1;
        called.passes = network.launches > 8 || !linked->targets_of(term).empty() ? 1 : 0;
    }
    if (effects.has(Effect::Backward)) {
        const Work forward = network_of(linked->index.function_of(term)).forward();
        called += {.launches = 2 * forward.launches, .device = 2 * forward.device};
    }
    return called + price_of(sources, term);
}

Work Model::pass_of(RegionRef region) const {
    return regions[region.index].work * (1 / times(region, linked->index[region].span));
}

Work Model::step_of(RegionRef region) const {
    const FunctionRef function = linked->index.function_of(region);
    const Work own = pass_of(region);
    if (linked->index[region].kind == RegionKind::Loop) {
        // Python, the loader and code that cannot be seen take this long even for the smallest network.
        constexpr double least_training_step = 2.5e-3;
        constexpr double least_batch = 1e-3;
        const facts::RegionFacts& loop = linked->regions[region.index];
        const bool has_least = linked->index.unit(region).is_python() &&
                               (loop.loop == facts::LoopKind::Batches || loop.effects.has(Effect::RunsModel));
        const double least = loop.steps_optimizer ? least_training_step : least_batch;
        return own + Work{.host = has_least ? std::max(0.0, least - own.seconds()) : 0};
    }
    if (!functions[function.index].is_hook) return own;
    const facts::FunctionFacts& role = linked->functions[function.index];
    // What the web framework itself takes.
    constexpr Work serving{.host = 2e-3};
    if (role.own.has(Context::Request)) return own + serving;
    const facts::Unit& unit = linked->index.unit(region);
    const double passes = linked->program(unit).effects.has(Effect::Backward) ? 3 : 1;
    // In a whole program, a module that nothing is seen to call may be a small part of a network out of sight.
    const bool may_be_part = unit.is_library || linked->program(unit).has_script;
    const Layers& network = may_be_part ? larger(networks[unit.id.index], typical_network) : networks[unit.id.index];
    // The forward pass of a whole network holds its own layers already.
    const Layers& part = runs[functions[function.index].within].layers;
    const bool is_whole = !may_be_part && part.launches >= network.launches;
    return (own * regions[region.index].frequency.per_step.value) +
           (is_whole ? network.forward() * (passes - 1) + Work{.device = network.forward().device}
                     : network.forward() * passes);
}

}  // namespace gpucheck::cost
