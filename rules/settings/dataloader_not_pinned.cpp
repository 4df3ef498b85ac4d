#include <algorithm>
#include <span>

#include "analyzer/facts/link/linked.h"
#include "analyzer/library/words.h"
#include "fixers/loader_settings.h"
#include "rules/check.h"
#include "rules/settings/loaders.h"

namespace gpucheck::rules {

namespace {

/// Whether each sample is text, with at most a number beside it, so that a batch has next to nothing to pin.
bool yields_text(const Facts& facts, Node loader) {
    const facts::Linked& linked = facts.linked();
    const facts::FunctionRef fetch = fetch_of(facts, loader);
    const facts::SlotId result = fetch ? linked.slots.find(facts::SlotKind::Result, fetch.index) : facts::SlotId();
    if (!result || loader.keyword("collate_fn")) return false;
    const Value& sample = linked.slots[result].value;
    const std::span<const Value> items = sample.is_container() ? facts.store().items(sample) : std::span(&sample, 1);
    const std::size_t stride = sample.is(ValueKind::Dict) ? 2 : 1;
    bool has_text = false;
    for (std::size_t at = stride - 1; at < items.size(); at += stride) {
        const std::string_view key = stride == 2 && items[at].is(ValueKind::Unknown) ? items[at - 1].text.str() : "";
        const bool is_text = items[at].is(ValueKind::String) || library::lists("prompt text caption path", key);
        if (!is_text && !items[at].is(ValueKind::Number) && !library::lists("index idx id", key)) return false;
        has_text = has_text || is_text;
    }
    return has_text;
}

/// A dataset that moves some of a sample itself gives batches that cannot be pinned.
bool works_on_device(const Facts& facts, Node loader) {
    const facts::FunctionRef fetch = fetch_of(facts, loader);
    return fetch && facts.linked().effects(fetch).has(Effect::Upload) &&
           !facts.linked().effects(fetch).has(Effect::Download);
}

}  // namespace

void check_dataloader_not_pinned(const Facts& facts, Report& report) {
    for (const Node loader : gpu_loaders(facts)) {
        if (!is_off(loader.argument(7, "pin_memory")) || yields_text(facts, loader) || works_on_device(facts, loader))
            continue;
        report
            .add(loader, "This loader's batches go to the GPU from pageable memory",
                 "Pass `pin_memory=True`, and move the batches with `non_blocking=True`")
            .fix([&] { return fixers::pin_batches(facts, loader); });
    }
}

}  // namespace gpucheck::rules
