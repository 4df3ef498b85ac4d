#include "frontends/python/parse.h"

#include <utility>

#include "frontends/python/lowering.h"
#include "frontends/python/prepare.h"
#include "frontends/python/syntax.h"

namespace gpucheck::frontends::python {

ir::Tree parse(std::shared_ptr<const ir::Source> source) {
    const std::string_view text = source->text();
    const ir::Span everything{0, static_cast<std::uint32_t>(text.size())};
    Prepared prepared = prepare(text, {&everything, 1});
    SyntaxTree syntax = parse_syntax(prepared.text);
    // Code that is being typed has one bad statement, so those round the errors are tested first, and then all.
    if (has_errors(syntax)) {
        const Prepared before = std::exchange(prepared, prepare(text, sound_statements(syntax)));
        syntax = prepared.problems.empty() ? parse_syntax(prepared.text)
                                           : parse_again(prepared.text, std::move(syntax), before.text);
    }
    if (has_errors(syntax)) {
        prepared = prepare(text, {});
        syntax = parse_syntax(prepared.text);
    }
    return Lowering(std::move(source), prepared, ts_tree_root_node(syntax.get())).run();
}

}  // namespace gpucheck::frontends::python
