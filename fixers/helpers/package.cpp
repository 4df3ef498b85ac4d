#include "fixers/helpers/package.h"

#include <fmt/format.h>

#include <cstddef>
#include <map>
#include <set>
#include <utility>

#include "analyzer/library/words.h"

namespace gpucheck::fixers {
namespace {

class Joiner {
public:
    explicit Joiner(const std::function<std::string_view(std::string_view)>& text_of) : text_of_(&text_of) {}

    /// Gives the part's docstring, with its quotes.
    std::string_view add(std::string_view part) {
        constexpr std::string_view closing = "\"\"\"\n";
        std::string_view text = (*text_of_)(part);
        if (!added_.emplace(part).second) return {};
        const std::string_view docstring = text.substr(0, text.find(closing) + closing.size());
        text.remove_prefix(docstring.size());
        while (text.starts_with('\n') || text.starts_with("import ") || text.starts_with("from ")) {
            const std::string_view line = text.substr(0, text.find('\n'));
            if (!line.empty()) add_import(line);
            text.remove_prefix(text.find('\n', line.ends_with('(') ? text.find(')') : 0) + 1);
        }
        const std::string_view title = docstring.substr(3, docstring.find_first_of("\"\n", 3) - 3);
        code_ += fmt::format("\n\n# {}\n\n{}", part == "__init__" ? "What the program calls." : title, text);
        return docstring;
    }

    std::string text() const {
        std::string imports;
        int last_section = -1;
        for (const auto& [key, names] : imports_) {
            const auto& [section, start] = key;
            if (std::exchange(last_section, section / 2) != section / 2) imports += '\n';
            imports += fmt::format("{}{}\n", start, fmt::join(names, ", "));
        }
        return imports + code_;
    }

private:
    void add_import(std::string_view line) {
        constexpr std::string_view keyword = " import ";
        const std::string_view module = library::split_words(line).at(1);
        if (module.starts_with('.')) {
            add(module.substr(1));
            return;
        }
        const bool is_from = line.starts_with("from");
        const int section = (module == "__future__" ? 0 : module.starts_with("torch") ? 4 : 2) + (is_from ? 1 : 0);
        const std::size_t end = is_from ? line.find(keyword) + keyword.size() : line.size();
        std::set<std::string_view>& names = imports_[{section, line.substr(0, end)}];
        for (const std::string_view name : library::split_words(line.substr(end)))
            names.insert(name.substr(0, name.find(',')));
    }

    const std::function<std::string_view(std::string_view)>* text_of_;
    std::set<std::string, std::less<>> added_;
    std::map<std::pair<int, std::string_view>, std::set<std::string_view>> imports_;
    std::string code_;
};

}  // namespace

std::string join_package(const std::function<std::string_view(std::string_view)>& text_of) {
    Joiner joiner(text_of);
    const std::string docstring(joiner.add("__init__"));
    return docstring + joiner.text();
}

}  // namespace gpucheck::fixers
