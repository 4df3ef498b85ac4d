#include "analyzer/facts/device/versions.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>

#include "analyzer/facts/device/launches.h"
#include "analyzer/facts/device/types.h"
#include "analyzer/facts/naming.h"

namespace gpucheck::facts {
namespace {

using ir::Node;

/// A kernel's name, as what it computes and which attempt at that it is.
struct Name {
    std::string stem;
    unsigned number = 0;
    bool is_baseline = false;
};

bool take_out(std::string& text, std::string_view part) {
    const std::size_t at = text.find(part);
    if (at != std::string::npos) text.erase(at, part.size());
    return at != std::string::npos;
}

Name read_name(std::string_view written) {
    Name name;
    for (const char c : written) {
        if (c != '_') name.stem += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
    // The number in `conv2` or `stage1` is no version.
    const std::size_t digits = name.stem.find_last_not_of("0123456789") + 1;
    const std::string_view rest = written.substr(0, written.find_last_not_of("0123456789_") + 1);
    for (const std::string_view mark : {"kernel", "Kernel", "version", "_v", "V"}) {
        if (!rest.ends_with(mark) || digits == name.stem.size() || name.number != 0) continue;
        std::from_chars(name.stem.data() + digits, name.stem.data() + name.stem.size(), name.number);
        name.stem.resize(digits - (mark.size() > 2 ? mark.size() : 1));
        ++name.number;
    }
    for (const std::string_view word : {"naive", "baseline", "reference", "unoptimized"})
        name.is_baseline = (has_word(written, word) && take_out(name.stem, word)) || name.is_baseline;
    take_out(name.stem, "kernel");
    return name;
}

/// Numbered kernels that one function launches in turn are the stages of one computation.
bool are_stages(const std::vector<KernelLaunch>& first, const std::vector<KernelLaunch>& second) {
    return std::ranges::any_of(first, [&](const KernelLaunch& a) {
        return std::ranges::any_of(second, [&](const KernelLaunch& b) {
            return a.site.node.function_or_root() == b.site.node.function_or_root() &&
                   !exclusive(a.site.node, b.site.node);
        });
    });
}

}  // namespace

Node later_version(const Facts& facts, Node kernel) {
    const Name own = read_name(kernel.name().str());
    if (!is_kernel(facts, kernel) || own.stem.empty() || (!own.is_baseline && own.number == 0)) return {};
    const std::vector<KernelLaunch> launches = launches_of(facts, kernel);
    const auto improves = [&](Node other) {
        const Name name = read_name(other.name().str());
        const bool follows = own.is_baseline ? !name.is_baseline && name.stem.find(own.stem) != std::string::npos
                                             : name.stem == own.stem && name.number > own.number;
        if (!follows || !is_kernel(facts, other)) return false;
        const std::vector<KernelLaunch> others = launches_of(facts, other);
        return (launches.empty() || !others.empty()) && (own.is_baseline || !are_stages(launches, others));
    };
    const std::vector<Node>& functions = facts.all(ir::Kind::Function);
    const auto found = std::ranges::find_if(functions, improves);
    return found == functions.end() ? Node() : *found;
}

}  // namespace gpucheck::facts
