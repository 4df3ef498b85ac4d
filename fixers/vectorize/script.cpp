#include "fixers/vectorize/script.h"

#include <algorithm>
#include <utility>

#include "analyzer/library/words.h"

namespace gpucheck::fixers {

using ir::Kind;
using ir::Node;
using ir::Op;

std::string Script::new_name(const std::string& stem) {
    const bool is_spare = spare_.erase(stem) != 0 && std::ranges::find(taken_, stem) == taken_.end();
    const bool hides_builtin =
        library::lists("len min max sum int float bool range abs list zip enumerate round", stem);
    return taken_.emplace_back(is_spare ? stem : fresh_name(place_, hides_builtin ? stem + "_value" : stem, taken_));
}

bool Script::precedes_expression() const { return !place_.is(Kind::Loop) && can_precede(place_); }

Code Script::name(const Code& code, const std::string& stem) {
    if (code.is_name()) return code;
    const std::string variable = new_name(stem);
    write(variable + " = " + code.text);
    return {variable};
}

std::string Script::spell(std::string_view module, std::string_view member) {
    auto found = modules_.find(module);
    if (found == modules_.end()) {
        const std::optional<Spelling> spelling = spell_module(place_, module);
        if (!spelling) throw Refusal();
        found = modules_.emplace(module, *spelling).first;
    }
    return found->second.text + "." + std::string(member);
}

Code Script::builtin(std::string_view function, const std::vector<std::string>& arguments) const {
    require(!is_bound(place_, function));
    return call_code(function, arguments);
}

std::optional<findings::Fix> Script::finish(std::string title, std::vector<Change> changes) const {
    std::set<std::string> imported;
    for (const auto& [module, spelling] : modules_) {
        if (!spelling.import.empty() && imported.insert(spelling.import[0].text).second)
            changes.insert(changes.begin(), spelling.import);
    }
    if (assumptions.empty()) return safe_fix(std::move(title), changes);
    return unsafe_fix(std::move(title), "Assumes that " + join({assumptions.begin(), assumptions.end()}, ", and that "),
                      changes);
}

bool can_precede(Node expression) {
    const Node statement = expression.statement();
    const bool is_simple = statement.is(Kind::Assign) || statement.is(Kind::Jump) || statement.is(Kind::Call) ||
                           statement.iterable().contains(expression) ||
                           (statement.is(Kind::If) && statement.condition().contains(expression));
    if (!is_simple || statement.has(ir::Flag::Synthetic)) return false;
    for (Node above = expression; above != statement;) {
        above = above.parent();
        const bool may_skip = above.is(Kind::Conditional) || above.op() == Op::And || above.op() == Op::Or ||
                              above.has(ir::Flag::Chained);
        if (may_skip || above.is(Kind::Comprehension) || above.is(Kind::Function)) return false;
    }
    return std::ranges::none_of(statement.subtree(), [&](Node part) {
        return part.precedes(expression) && (part.is(Kind::Call) || part.is(Kind::Assign) || part.is(Kind::Yield)) &&
               !statement.target().contains(part);
    });
}

}  // namespace gpucheck::fixers
