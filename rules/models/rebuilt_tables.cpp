#include "rules/models/rebuilt_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_set>

#include "analyzer/flow/operations.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/library/models.h"
#include "analyzer/library/words.h"

namespace gpucheck::rules {
namespace {

/// Finds the tensors that a function makes from numbers alone.
class Tables {
public:
    explicit Tables(const Facts& facts) : facts_(&facts) {}

    /// Whether an expression is made from factories, constants and sizes. It adds the operations that it takes.
    bool is_fixed(Node expression, unsigned depth = 0) {
        constexpr unsigned deepest = 12;
        const Facts& facts = *facts_;
        const Value& value = facts.value(expression);
        if (depth > deepest || !expression) return !expression;
        if (flow::reads_metadata(facts, expression)) return true;
        if (expression.is(Kind::Name) || (expression.is(Kind::Member) && facts.api(expression) == nullptr)) {
            if (value.is_tensor())
                return facts.resolve(expression) != expression && is_fixed(facts.resolve(expression), depth + 1);
            return value.kind >= ValueKind::Function || value.is(ValueKind::Device) || value.is(ValueKind::DType) ||
                   (value.is(ValueKind::Number) && !value.has(Trait::Counter)) ||
                   (value.is(ValueKind::Unknown) && is_size_of_factory(expression));
        }
        if (expression.is(Kind::Call) &&
            (facts.api(expression) == nullptr ||
             facts.does(expression, {Effect::Random, Effect::RunsModel, Effect::ReadBack})))
            return false;
        if (facts.does(expression, Effect::Launch)) operations.insert(expression.id().index);
        has_mask = has_mask || library::lists(library::mask_makers, expression.callee().name().str());
        has_factory = has_factory || facts.is(expression, Tag::Factory);
        const Node receiver = expression.callee().object();
        return (!receiver || is_fixed(receiver, depth + 1)) &&
               std::ranges::all_of(expression.children(expression.is(Kind::Call) ? 1 : 0),
                                   [&](Node part) { return is_fixed(part, depth + 1); });
    }

    std::unordered_set<std::uint32_t> operations;
    bool has_mask = false;
    bool has_factory = false;

private:
    /// A name that some factory is given as a size is a number.
    bool is_size_of_factory(Node place) const {
        return std::ranges::any_of(flow::mentions_of(place, place.function_or_root()), [&](Node mention) {
            while (mention.parent().is(Kind::Binary) || mention.parent().is(Kind::Collection))
                mention = mention.parent();
            return facts_->is(flow::consumer_of(mention), Tag::Factory);
        });
    }

    const Facts* facts_;
};

}  // namespace

void report_rebuilt_table(const Facts& facts, Node function, Report& report) {
    constexpr std::size_t operations_of_a_table = 5;
    Node largest;
    std::size_t most = 0;
    for (const Node statement : function.body().children()) {
        if (statement.is(Kind::If) && statement.body().children().back().is(Kind::Jump, Op::Return)) break;
        const Node made = statement.is(Kind::Assign, Op::None) && !statement.target().is(Kind::Member)
                              ? statement.value()
                          : statement.is(Kind::Jump) ? statement.value()
                                                     : Node();
        Tables tables(facts);
        if (!made || !facts.store().holds_device_data(facts.value(made)) || !tables.is_fixed(made) ||
            !tables.has_factory)
            continue;
        if ((tables.has_mask || tables.operations.size() >= operations_of_a_table) && tables.operations.size() > most) {
            largest = made;
            most = tables.operations.size();
        }
    }
    if (!largest) return;
    report
        .add(largest, fmt::format("{} depends on sizes alone, and is built again on each call", quote(largest)),
             "Build it once, for the largest size, and keep it in a buffer")
        .saves({.launches = static_cast<double>(most)})
        .because_hot()
        .lower("the GPU's other work may hide its launches");
}

}  // namespace gpucheck::rules
