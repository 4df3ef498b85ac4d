#include "analyzer/facts/link/linked.h"

#include <utility>

#include "analyzer/facts/project.h"

namespace gpucheck::facts {

Linked::Linked(const std::vector<const Summary*>& summaries, Settings chosen)
    : settings(std::move(chosen)),
      index(summaries),
      names(index),
      classes(index, names),
      terms(index.term_count),
      regions(index.region_count()),
      functions(index.function_count()) {}

void Linked::set_targets(TermRef call, const std::vector<FunctionRef>& called) {
    std::uint32_t& list = terms[call.index].targets;
    if (list == 0) {
        list = static_cast<std::uint32_t>(target_lists.size());
        target_lists.emplace_back();
    }
    target_lists[list] = called;
}

Effects Linked::effects(TermRef term) const {
    Effects all = term ? terms[term.index].effects : Effects();
    for (const FunctionRef target : targets_of(term)) all |= effects(target);
    return all;
}

Contexts Linked::local_contexts(RegionRef region) const {
    Contexts open;
    bool grad_enabled = false;
    for (; region; region = index.parent(region)) {
        open |= grad_enabled ? regions[region.index].contexts - Context::NoGrad : regions[region.index].contexts;
        const Region& own = index[region];
        grad_enabled = grad_enabled || (own.kind == RegionKind::Scope && own.term &&
                                        terms[index.unit(region).ref(own.term).index].effects.has(Effect::EnableGrad));
    }
    return open;
}

Project link(const std::vector<const Summary*>& summaries, const Settings& settings) {
    auto linked = std::make_shared<Linked>(summaries, settings);
    for (const auto pass : {group_programs, evaluate_values, spread_effects, spread_contexts, classify_loops,
                            spread_heat, trace_fates, describe_programs})
        pass(*linked);
    return Project(std::move(linked));
}

}  // namespace gpucheck::facts
