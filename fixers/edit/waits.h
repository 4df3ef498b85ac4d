#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analyzer/facts/facts.h"
#include "fixers/edit/edit.h"

namespace gpucheck::fixers {

/// New statements, and the import that they need.
struct Statements {
    Lines lines;
    Edits import;
};

/// A wait for the whole device, in the words of the GPU library that the file uses. PyTorch's still runs with no GPU.
std::optional<Statements> device_wait(const facts::Facts& facts, ir::Node at);

/// A wait for the whole device, in the words of "cupy", "numba" or "pycuda".
std::optional<Statements> device_wait_in(std::string_view package, ir::Node at);

/// A statement's text as lines to insert elsewhere. Nothing if it spans a string or comment that must not be indented.
std::optional<Lines> lines_of(ir::Node statement);

/// Code as lines, without the indentation of the statement that a node is in.
Lines lines_of(ir::Node node, const std::string& text);

}  // namespace gpucheck::fixers
