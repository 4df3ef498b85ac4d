#pragma once

#include <tree_sitter/api.h>

#include <memory>
#include <string_view>
#include <vector>

#include "analyzer/ir/source.h"

namespace gpucheck::frontends::python {

using SyntaxTree = std::unique_ptr<TSTree, decltype(&ts_tree_delete)>;

const TSLanguage* grammar();
SyntaxTree parse_syntax(std::string_view text);
/// The same, but quicker where the text is much like that of `old`.
SyntaxTree parse_again(std::string_view text, SyntaxTree old, std::string_view old_text);
bool has_errors(const SyntaxTree& tree);
/// The outermost statements that hold no error, in order.
std::vector<ir::Span> sound_statements(const SyntaxTree& tree);

}  // namespace gpucheck::frontends::python
