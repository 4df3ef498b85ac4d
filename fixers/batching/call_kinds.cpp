#include "fixers/batching/call_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "analyzer/facts/arguments.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/flow/variables.h"
#include "analyzer/library/words.h"
#include "analyzer/models/lineage.h"

namespace gpucheck::fixers {

using facts::Effect;
using facts::Facts;
using facts::Site;
using facts::ValueKind;
using ir::Kind;
using ir::Node;
using ir::Op;

std::string outside_name(const Facts& facts, Node callee) {
    const facts::Value& start = facts.value(callee.is(Kind::Member) ? callee.object() : callee);
    // The tables leave out some builtins, such as the exceptions.
    if (callee.is(Kind::Name) && start.is(ValueKind::Unknown) && !flow::stores_of(facts, callee, flow::Mode::May))
        return std::string(callee.name().str());
    if (!start.is(ValueKind::Api)) return {};
    return callee.is(Kind::Member) ? fmt::format("{}.{}", start.text.str(), callee.name().str())
                                   : std::string(start.text.str());
}

bool is_batched_method(Node call) {
    return flow::is_method(call,
                           "generate encode encode_query encode_document predict rank encode_image encode_text "
                           "get_image_features get_text_features");
}

bool is_batchable(const Facts& facts, Node call) {
    if (facts.api_name(call).starts_with("Pipeline.")) {
        const models::Lineage lineage = models::lineage_of_call(facts, call);
        return !lineage.makers.empty() && std::ranges::all_of(lineage.makers, [](const Site& maker) {
            const std::string_view name = maker.facts->api_name(maker.node);
            return name.starts_with("transformers.") || name.starts_with("sentence_transformers.");
        });
    }
    const auto has_tensors = [&](Node argument) {
        const facts::Value& given = facts.value(facts::passed_value(argument));
        return argument.is(Kind::Splat) || given.is_tensor() || facts.store().holds_device_data(given);
    };
    const bool keeps_history = !facts.does(call, Effect::Generate) && !facts.sometimes(call, facts::Context::NoGrad) &&
                               facts.value(call).has(facts::Trait::Grad);
    return !keeps_history && !facts.api_name(call).starts_with("onnxruntime") &&
           std::ranges::any_of(call.arguments(), has_tensors);
}

bool is_only_handed_back(const Frame& frame, Node cache) {
    const Facts& facts = *frame.facts;
    const Node user = cache.parent();
    const auto runs_other_model = [&](Node call) {
        return call.is(Kind::Call) && facts.does(call, Effect::RunsModel) &&
               !ir::same_code(call.callee(), user.parent().callee());
    };
    if (user.is(Kind::Keyword) && std::ranges::any_of(frame.scope.subtree(), runs_other_model)) return false;
    if (user.is(Kind::Keyword))
        return library::lists("past_key_values cache", user.name().str()) && facts.targets(user.parent()).empty() &&
               facts.does(user.parent(), Effect::RunsModel) && !facts.does(user.parent(), Effect::Generate) &&
               frame.scope.contains(user);
    if (user.is(Kind::Binary, Op::Is) || user.is(Kind::Binary, Op::IsNot)) return true;
    const Node assign = cache.statement();
    const auto takes_it = [&](Node target) {
        return cache.is(Kind::Member) && flow::given_to(target) == cache && facts.is_private(target) &&
               std::ranges::all_of(facts.uses(target), [&](Node use) { return is_only_handed_back(frame, use); });
    };
    return assign.is(Kind::Assign, Op::None) && std::ranges::any_of(assign.target().subtree(), takes_it);
}

bool is_held_back(const Facts& facts, Node call) {
    return facts.api_name(call).starts_with("logging.") || (facts.api_name(call) == "print" && !call.keyword("file"));
}

}  // namespace gpucheck::fixers
