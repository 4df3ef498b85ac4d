#pragma once

#include <string>

#include "engine/files/overlay.h"
#include "engine/project/fixing.h"

// Writing the helper modules that fixed code imports.
namespace gpucheck::engine {

/// Whether a path is free, or holds an earlier copy of a helper.
bool may_write_helper(const std::string& path, const Overlay& overlay);

/// The same, of the place where a finding's fix needs one. True if it needs none.
bool has_room_for_helper(const findings::Result& result, const Overlay& overlay);

/// Adds the helpers that the fixes need to the files, one in each folder.
void add_helpers(Fixed& fixed, const Overlay& overlay);

}  // namespace gpucheck::engine
