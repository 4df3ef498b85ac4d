#include <fmt/core.h>

#include <algorithm>

#include "analyzer/facts/link/linked.h"
#include "rules/check.h"

namespace gpucheck::rules {

namespace {

/// A transformers configuration is read from a checkpoint, so its defaults are no one's choice.
bool comes_from_checkpoint(const Facts& facts, Node width) {
    return std::ranges::any_of(facts.resolve(width).subtree(), [&](Node node) {
        const facts::ClassRef type = facts.value(node).instance_of();
        return type && std::ranges::any_of(facts.linked().index[type].fields,
                                           [](const facts::Field& field) { return field.name == "model_type"; });
    });
}

}  // namespace

void check_tensor_core_misaligned(const Facts& facts, Report& report) {
    if (!facts.program().effects.has(Effect::Autocast) && !facts.program().has_cast_model) return;
    for (const Node call : facts.all(Kind::Call)) {
        if (!facts.is(call, Tag::Linear) || !facts.value(call).is(ValueKind::Module)) continue;
        for (const Node width : {call.argument(1, "out_features"), call.argument(0, "in_features")}) {
            const std::int64_t size = facts.value(width).integer(true).value_or(0);
            if (size <= 512 || size % 8 == 0 || comes_from_checkpoint(facts, width)) continue;
            report.add(
                call,
                fmt::format(
                    "A width of {} is no multiple of 8, so this layer misses the fastest half-precision kernels", size),
                fmt::format("Pad it to {}", (size + 63) / 64 * 64));
            break;
        }
    }
}

}  // namespace gpucheck::rules
