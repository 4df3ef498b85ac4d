#pragma once

#include <cstdint>
#include <memory>

#include "analyzer/ir/tree.h"

namespace gpucheck::frontends::containers {

enum class ScriptKind : std::uint8_t { Shell, Dockerfile };

/// Lowers what the script in a part of a source does to the environment, and nothing else, to the tree of the same
/// thing in Python: `os.environ["NAME"] = "value"`, under an If when it is conditional, and `os.getenv("NAME")` for
/// `$NAME`.
ir::Tree lower_script(const std::shared_ptr<const ir::Source>& source, ir::Span part, ScriptKind kind);

}  // namespace gpucheck::frontends::containers
