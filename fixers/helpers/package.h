#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gpucheck::fixers {

/// A Python package as one module: the docstring of `__init__`, all the imports, and then each part after those that it
/// imports. `text_of` gives a part by its name.
std::string join_package(const std::function<std::string_view(std::string_view)>& text_of);

}  // namespace gpucheck::fixers
