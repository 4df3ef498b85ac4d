#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

namespace gpucheck::fixers {

/// Appends an item unless the list has it. Returns whether it was new.
template <typename Item>
bool add_once(std::vector<Item>& list, const std::type_identity_t<Item>& item) {
    if (std::ranges::find(list, item) != list.end()) return false;
    list.push_back(item);
    return true;
}

}  // namespace gpucheck::fixers
