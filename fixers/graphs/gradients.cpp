#include "fixers/graphs/gradients.h"

#include <algorithm>
#include <vector>

#include "analyzer/facts/spelled.h"
#include "analyzer/flow/calls.h"
#include "analyzer/flow/execution.h"
#include "analyzer/flow/program.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/library/words.h"
#include "fixers/graphs/variables.h"

namespace gpucheck::fixers::graphs {
namespace {

using facts::Facts;
using facts::program_spells;
using facts::Tag;
using ir::Kind;
using ir::Node;

bool is_kept(const Facts& facts, Node value);

/// Whether a variable is read after another backward pass may have run, or is itself kept.
bool is_kept_by_variable(const Facts& facts, Node variable) {
    const Node block = variable.statement().parent();
    const auto outlives_step = [&](Node use) {
        const Node user = flow::statement_in(block, use);
        const auto differentiates = [&](Node statement) {
            return variable.precedes(statement) && !user.precedes(statement) &&
                   facts.effects(statement).has(facts::Effect::Backward);
        };
        return !variable.statement().precedes(user) || std::ranges::any_of(block.children(), differentiates) ||
               is_kept(facts, use);
    };
    return !facts.is_private(variable) || std::ranges::any_of(facts.uses(variable), outlives_step);
}

/// Whether an expression's memory is stored or handed on, and not only computed with.
bool is_kept(const Facts& facts, Node value) {
    const Node user = flow::consumer_of(value);
    const bool is_view =
        (user.is(Kind::Member) && library::lists("data T mT", user.name().str())) || user.is(Kind::Index) ||
        flow::is_method(
            user,
            "detach view view_as reshape flatten ravel squeeze unsqueeze t transpose permute contiguous float to");
    if (is_written(value)) return false;
    if (is_view || user.is(Kind::Collection)) return is_kept(facts, user);
    if (user.is(Kind::Yield) && user.enclosing(Kind::Comprehension))
        return is_kept(facts, user.enclosing(Kind::Comprehension));
    if (user.is(Kind::Assign, ir::Op::None))
        return !user.target().is(Kind::Name) || is_kept_by_variable(facts, user.target());
    if (user.is(Kind::Call)) {
        const library::Api* const row = facts.api(user);
        const bool only_computes = row != nullptr ? row->result != library::Result::Sequence &&
                                                        row->result != library::Result::Zip &&
                                                        !row->tags.has({Tag::Append, Tag::Extend})
                                                  : user.callee().name().str().ends_with('_');
        return user.callee().object() != value && !only_computes;
    }
    return !user.is(Kind::Binary) && !user.is(Kind::Unary) && !user.is(Kind::Member) && !user.is(Kind::Assign) &&
           user.condition() != value;
}

bool keeps_gradient(const Facts& facts, Node node) {
    return node.is(Kind::Member) && node.name() == "grad" && node.parent().callee() != node && is_kept(facts, node);
}

}  // namespace

Obstacle in_backward_functions(const Facts& facts) {
    Scanner scanner(facts);
    for (const facts::Definition& own :
         flow::functions_named(facts, "backward").value_or(std::vector<facts::Definition>())) {
        if (flow::takes_receiver(own.function) && own.function.parameters()[0].name() == "self") continue;
        if (const Obstacle found = scanner.in_function(own)) return found;
        for (const Node name : own.function.body().subtree()) {
            if (is_variable(name) && is_read(name) && own.facts->definitions(name).empty() &&
                !own.facts->value(name).is(facts::ValueKind::Api))
                return {{own.facts, name}, "is read in a backward pass, where a replay would freeze it"};
        }
    }
    return {};
}

bool may_keep_gradients(const Facts& facts, Node step) {
    const auto keeps = [&](Node node) { return keeps_gradient(facts, node); };
    const auto has_keeper = [](const facts::Definition& code) {
        return flow::Execution(*code.facts, {code.function.body()}, flow::Mode::May).any(keeps_gradient);
    };
    if (std::ranges::any_of(facts.named(ir::Symbol("grad")), keeps)) return true;
    if (!facts::others_spell(facts, "grad")) return false;
    // An optimizer of the project's own may be chosen at run time.
    const auto updates = flow::functions_named(facts, "step");
    return has_keeper({&facts, step}) || !updates || std::ranges::any_of(*updates, has_keeper);
}

bool is_differentiated_plainly(const Facts& facts, Node step) {
    const auto takes_derivative = [](const Facts& home, Node node) {
        return node.is(Kind::Call) && home.api_name(node) == "torch.autograd.grad";
    };
    return !program_spells(facts, "create_graph retain_graph retain_grad") &&
           !flow::Execution(facts, {step.body()}, flow::Mode::May).any(takes_derivative);
}

}  // namespace gpucheck::fixers::graphs
