#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "analyzer/cost/passes.h"
#include "analyzer/models/training.h"
#include "fixers/models/options.h"
#include "rules/check.h"

namespace gpucheck::rules {

void check_unfrozen_weights(const Facts& facts, Report& report) {
    std::vector<Node> seen;
    for (const Node call : facts.all(Kind::Call)) {
        if (!facts.does(call, Effect::RunsModel)) continue;
        const std::optional<models::Lineage> lineage = models::differentiated_in_vain(facts, call);
        if (!lineage || models::is_own_and_needs_no_graph(facts, call) ||
            std::ranges::count(seen, lineage->makers[0].node) > 0)
            continue;
        seen.push_back(lineage->makers[0].node);
        // The gradients of the weights take as much arithmetic as the forward pass.
        const cost::Work pass = cost::pass_of(facts, call).work;
        report
            .add(call,
                 fmt::format("`backward` fills the gradients of all the weights of {}, which no optimizer holds",
                             quote(models::model_of(facts, call))),
                 "Freeze them, with `requires_grad_(False)`")
            .saves({.launches = pass.launches / 2, .device = pass.device})
            .because(lineage->makers[0].location(), "the network is made here")
            .because_hot()
            .fix([&] { return fixers::freeze_weights(facts, call, *lineage); });
    }
}

}  // namespace gpucheck::rules
