#include <fmt/core.h>

#include <algorithm>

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

/// Whether fetching a sample is real work: reading, decoding or augmenting.
bool decodes(const Facts& facts, const Value& dataset) {
    if (dataset.has(Trait::Decodes)) return true;
    if (!dataset.instance_of()) return false;
    const facts::Linked& linked = facts.linked();
    for (const char* const name : {"__getitem__", "__iter__"}) {
        const facts::FunctionRef fetch = linked.classes.method(dataset.instance_of(), ir::Symbol(name));
        const facts::Effects effects = fetch ? linked.effects(fetch) : facts::Effects();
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
        if (!is_off(loader.argument(5, "num_workers")) || !decodes(facts, facts.value(dataset))) continue;
        report
            .add(loader,
                 fmt::format("This loader prepares each sample of {} in the main process, while the GPU waits",
                             quote(dataset)),
                 "Set `num_workers`, and `persistent_workers=True`")
            .fix([&] { return fixers::add_workers(facts, loader); });
    }
}

}  // namespace gpucheck::rules
