#pragma once

#include <vector>

#include "rules/check.h"

namespace gpucheck::rules {

/// A place where the host needs a device value, and so waits for all the work before it.
struct HostRead {
    Node node;
    Node value;
    std::string_view how;  ///< Completes "`code` ...", such as "tests a device value".
    bool bulk = false;     ///< A whole tensor is fetched.
    bool selects = false;  ///< Only the number of the selected items is.
};

/// Those of a unit's hot code, in order.
std::vector<HostRead> hot_host_reads(const Facts& facts);

}  // namespace gpucheck::rules
