#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/ir/tree.h"

namespace gpucheck::frontends::python {

/// A source as tree-sitter gets to see it, with every token at its own offset.
///
/// tree-sitter-python takes quadratic time on runs of comments, aborts on very deep indentation, accepts some bad
/// indentation, and can lose a whole function to one error. So it sees one statement on each line, no comments, and a
/// placeholder for each statement that is not Python.
struct Prepared {
    std::string text;
    std::vector<ir::Span> comments;
    std::vector<ir::Problem> problems;
    std::vector<ir::Span> placeholders;  ///< In order.
};

/// Each statement that lies within none of `sound`, which are in order, is also parsed on its own. That is slow.
Prepared prepare(std::string_view source, std::span<const ir::Span> sound);

}  // namespace gpucheck::frontends::python
