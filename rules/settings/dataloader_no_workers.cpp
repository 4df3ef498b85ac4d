#include <fmt/core.h>

#include <algorithm>

#include "analyzer/facts/intent.h"
#include "analyzer/facts/link/linked.h"
#include "analyzer/facts/naming.h"
#include "fixers/loader_settings.h"
#include "rules/check.h"
#include "rules/settings/loaders.h"

namespace gpucheck::rules {
namespace {

/// A `__getitem__` that looks nothing up stands in for real data.
bool makes_up_samples(const Facts& facts, facts::FunctionRef fetch) {
    const facts::Definition definition = facts.definition(fetch);
    const Node index = definition.function.parameters()[1];
    return index &&
           std::ranges::all_of(
               definition.facts->uses(index),
               [](Node use) { return use.parent().is(Kind::Delete) || facts::mentions(use.statement(), "seed"); }) &&
           std::ranges::none_of(definition.function.subtree(), [](Node node) { return node.is(Kind::Index); });
}

/// The effects of a fetch, without the branches that a dataset made with `online=False` does not take.
facts::Effects effects_as_made(const Facts& facts, facts::FunctionRef fetch, Node made) {
    const auto is_switch = [](Node argument) { return argument.value().is(Kind::Literal, Op::Bool); };
    const facts::Definition own =
        std::ranges::any_of(made.arguments(), is_switch) ? facts.definition(fetch) : facts::Definition();
    if (!own) return facts.linked().effects(fetch);
    facts::Effects effects;
    for (Node statement : own.function.body().children()) {
        const Node test = statement.is(Kind::If) ? statement.condition() : Node();
        const Node given = test.is(Kind::Member) ? made.keyword(test.name().str()) : Node();
        if (given.is(Kind::Literal, Op::Bool)) statement = is_off(given) ? statement.otherwise() : statement.body();
        effects |= own.facts->effects(statement);
    }
    return effects;
}

/// Whether fetching a sample is real work: reading, decoding or augmenting.
bool decodes(const Facts& facts, Node loader) {
    const Node dataset = loader.argument(0, "dataset");
    if (facts.value(dataset).has(Trait::Decodes)) return true;
    for (const char* const name : {"__getitem__", "__iter__"}) {
        const facts::FunctionRef fetch = fetch_of(facts, loader, name);
        const facts::Effects effects = fetch ? effects_as_made(facts, fetch, facts.resolve(dataset)) : facts::Effects();
        const bool works =
            effects.has(Effect::Decode) || (effects.has(Effect::Random) && !makes_up_samples(facts, fetch));
        if (works && !effects.has({Effect::Upload, Effect::Launch})) return true;
    }
    return false;
}

}  // namespace

void check_dataloader_no_workers(const Facts& facts, Report& report) {
    for (const Node loader : gpu_loaders(facts)) {
        const Node dataset = loader.argument(0, "dataset");
        const Node workers = loader.argument(5, "num_workers");
        if (!is_off(workers) || facts::is_commented(facts, workers, "debug debugging") || !decodes(facts, loader))
            continue;
        report
            .add(loader,
                 fmt::format("This loader prepares each sample of {} in the main process, while the GPU waits",
                             quote(dataset)),
                 "Set `num_workers`, and `persistent_workers=True`")
            .fix([&] { return fixers::add_workers(facts, loader); });
    }
}

}  // namespace gpucheck::rules
