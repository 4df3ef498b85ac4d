#include "frontends/python/syntax.h"

#include <algorithm>
#include <cstdint>

extern "C" const TSLanguage* tree_sitter_python();

namespace gpucheck::frontends::python {
namespace {

SyntaxTree parse_with(std::string_view text, const TSTree* old) {
    thread_local const std::unique_ptr<TSParser, decltype(&ts_parser_delete)> parser(ts_parser_new(), ts_parser_delete);
    ts_parser_set_language(parser.get(), grammar());
    return {ts_parser_parse_string(parser.get(), old, text.data(), static_cast<std::uint32_t>(text.size())),
            ts_tree_delete};
}

TSPoint point_at(std::string_view text, std::uint32_t offset) {
    const std::string_view before = text.substr(0, offset);
    return {static_cast<std::uint32_t>(std::ranges::count(before, '\n')),
            static_cast<std::uint32_t>(offset - (before.rfind('\n') + 1))};
}

/// One edit that covers all that differs.
TSInputEdit edit_between(std::string_view before, std::string_view after) {
    const auto start = static_cast<std::uint32_t>(std::ranges::mismatch(before, after).in1 - before.begin());
    const std::string_view old_rest = before.substr(start);
    const std::string_view new_rest = after.substr(start);
    const auto [old_last, new_last] =
        std::mismatch(old_rest.rbegin(), old_rest.rend(), new_rest.rbegin(), new_rest.rend());
    const auto old_end = start + static_cast<std::uint32_t>(old_rest.rend() - old_last);
    const auto new_end = start + static_cast<std::uint32_t>(new_rest.rend() - new_last);
    return {start, old_end, new_end, point_at(before, start), point_at(before, old_end), point_at(after, new_end)};
}

bool is_statement(TSNode node) {
    const std::string_view type = ts_node_type(node);
    return type.ends_with("_statement") || type.ends_with("_definition");
}

}  // namespace

const TSLanguage* grammar() { return tree_sitter_python(); }

SyntaxTree parse_syntax(std::string_view text) { return parse_with(text, nullptr); }

SyntaxTree parse_again(std::string_view text, SyntaxTree old, std::string_view old_text) {
    const TSInputEdit edit = edit_between(old_text, text);
    ts_tree_edit(old.get(), &edit);
    return parse_with(text, old.get());
}

bool has_errors(const SyntaxTree& tree) { return ts_node_has_error(ts_tree_root_node(tree.get())); }

std::vector<ir::Span> sound_statements(const SyntaxTree& tree) {
    std::vector<ir::Span> sound;
    TSTreeCursor cursor = ts_tree_cursor_new(ts_tree_root_node(tree.get()));
    for (bool more = true; more;) {
        const TSNode node = ts_tree_cursor_current_node(&cursor);
        const bool whole = !ts_node_has_error(node) && is_statement(node);
        if (whole) sound.push_back({ts_node_start_byte(node), ts_node_end_byte(node)});
        if (!whole && ts_tree_cursor_goto_first_child(&cursor)) continue;
        while (more && !ts_tree_cursor_goto_next_sibling(&cursor)) more = ts_tree_cursor_goto_parent(&cursor);
    }
    ts_tree_cursor_delete(&cursor);
    return sound;
}

}  // namespace gpucheck::frontends::python
