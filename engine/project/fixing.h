#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/findings/results.h"

namespace gpucheck::engine {

/// Says whether to make a finding's fix. It is asked on any thread, and only of findings that have one.
using FixFilter = std::function<bool(const findings::Result&)>;

bool safe_fixes(const findings::Result& result);
bool all_fixes(const findings::Result& result);

/// A file that fixes have changed, or a helper module that they need, so far only in memory.
struct FixedFile {
    std::string path;
    std::string before;  ///< Its bytes. Empty if it is new.
    std::string after;
    std::string text;  ///< `after`, as UTF-8 without a byte order mark.
    /// In the order in which they were made. Each one's places refer to the text as it was just then.
    std::vector<findings::Result> fixed;

    /// Replaces the file on disk, unless it has changed since it was read. Throws FileError.
    void save() const;
};

struct Fixed {
    std::vector<FixedFile> files;
    findings::Results remaining;  ///< What is found in the new text.
};

class Project;

/// Makes fixes in the reported files, and checks them again, until none is left to make.
Fixed fix_project(Project& project, const FixFilter& filter);

}  // namespace gpucheck::engine
