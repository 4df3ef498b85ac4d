#include "engine/project/helpers.h"

#include <map>

#include "engine/errors.h"
#include "engine/files/paths.h"
#include "fixers/helpers/helpers.h"

namespace gpucheck::engine {
namespace {

std::string helper_path(const findings::Result& result, const std::string& module) {
    return join(parent_of(result.place.file->path), module + ".py");
}

bool is_taken(const std::string& path, const Overlay& overlay) { return overlay.holds(path) || exists(path); }

}  // namespace

bool may_write_helper(const std::string& path, const Overlay& overlay) {
    // A package would hide the module, and the module a plain folder.
    if (is_folder(path.substr(0, path.rfind('.')))) return false;
    try {
        return !is_taken(path, overlay) || fixers::is_helper(overlay.read(path));
    } catch (const FileError&) {
        return false;
    }
}

bool has_room_for_helper(const findings::Result& result, const Overlay& overlay) {
    return !result.fix || result.fix->helper.empty() ||
           may_write_helper(helper_path(result, result.fix->helper), overlay);
}

void add_helpers(Fixed& fixed, const Overlay& overlay) {
    std::map<std::string, std::string> modules;
    for (const FixedFile& file : fixed.files) {
        for (const findings::Result& result : file.fixed) {
            if (result.fix && !result.fix->helper.empty())
                modules.emplace(helper_path(result, result.fix->helper), result.fix->helper);
        }
    }
    for (const auto& [path, module] : modules) {
        const std::string text = fixers::helper_text(module);
        fixed.files.push_back({path, is_taken(path, overlay) ? overlay.read(path) : "", text, text, {}});
    }
}

}  // namespace gpucheck::engine
