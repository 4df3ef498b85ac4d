#include "analyzer/link/linked.h"

#include <utility>

#include "analyzer/cost/model.h"
#include "analyzer/link/project.h"

namespace gpucheck::facts {

Linked::Linked(const std::vector<const Summary*>& summaries, Settings chosen)
    : settings(std::move(chosen)),
      index(summaries),
      names(index),
      classes(index, names),
      slots(index),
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

Project link(const std::vector<const Summary*>& summaries, const Settings& settings, const Together& together) {
    std::shared_ptr<Linked> linked;
    std::vector<TermFacts> terms;
    const auto in_turn = [&](std::initializer_list<void (*)(Linked&)> passes) {
        for (const auto pass : passes) pass(*linked);
    };
    const auto resolve_names = [&] {
        linked = std::make_shared<Linked>(summaries, settings);
        group_programs(*linked);
    };
    const auto make_terms = [&] {
        std::size_t count = 0;
        for (const Summary* summary : summaries) count += summary->terms.size();
        terms.resize(count);
    };
    together(resolve_names, make_terms);
    linked->terms = std::move(terms);
    // Neither side of a pair reads what the other writes.
    together([&] { evaluate_values(*linked); }, [&] { note_spellings(*linked); });
    together([&] { in_turn({spread_effects, spread_contexts}); }, [&] { describe_programs(*linked); });
    together([&] { trace_sinks(*linked); }, [&] { in_turn({classify_loops, spread_heat}); });
    linked->costs = std::make_shared<const cost::Model>(*linked);
    find_compiled(*linked);
    return Project(std::move(linked));
}

}  // namespace gpucheck::facts
