#include "frontends/python/parse.h"

#include <string>
#include <utility>

#include "frontends/python/lowering.h"
#include "frontends/python/prepare.h"
#include "frontends/python/syntax.h"

namespace gpucheck::frontends::python {

struct History::Last {
    std::string text;
    SyntaxTree syntax;
};

History::History() = default;
History::~History() = default;

ir::Tree parse(std::shared_ptr<const ir::Source> source, History* history) {
    const std::string_view text = source->text();
    const ir::Span everything{0, static_cast<std::uint32_t>(text.size())};
    Prepared prepared = prepare(text, {&everything, 1});
    const auto last = history != nullptr ? std::move(history->last_) : nullptr;
    SyntaxTree syntax =
        last ? parse_again(prepared.text, std::move(last->syntax), last->text) : parse_syntax(prepared.text);
    if (has_errors(syntax)) {
        const Prepared before = std::exchange(prepared, prepare(text, sound_statements(syntax)));
        // A file that may be fixed owes nothing to a tree that had errors.
        syntax = prepared.problems.empty() && history == nullptr
                     ? parse_syntax(prepared.text)
                     : parse_again(prepared.text, std::move(syntax), before.text);
    }
    ir::Tree tree = Lowering(std::move(source), prepared, ts_tree_root_node(syntax.get())).run();
    if (history != nullptr)
        history->last_ = std::make_unique<History::Last>(History::Last{std::move(prepared.text), std::move(syntax)});
    return tree;
}

}  // namespace gpucheck::frontends::python
