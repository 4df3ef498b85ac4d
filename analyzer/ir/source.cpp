#include "analyzer/ir/source.h"

#include <algorithm>
#include <utility>

namespace gpucheck::ir {

Source::Source(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)), line_starts_{0} {
    // Few files have a carriage return, and a search for one character is far quicker than a look at each.
    if (text_.find('\r') == std::string::npos) {
        for (std::size_t at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1))
            line_starts_.push_back(static_cast<std::uint32_t>(at + 1));
        return;
    }
    const char* const bytes = text_.c_str();
    for (std::uint32_t i = 0; i < text_.size(); ++i) {
        if (bytes[i] == '\n' || (bytes[i] == '\r' && bytes[i + 1] != '\n')) line_starts_.push_back(i + 1);
    }
}

std::uint32_t Source::line_of(std::uint32_t offset) const {
    return static_cast<std::uint32_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

Span Source::full_line(std::uint32_t number) const {
    const auto end = number < line_count() ? line_starts_[number] : static_cast<std::uint32_t>(text_.size());
    return {line_starts_[number - 1], end};
}

Span Source::line(std::uint32_t number) const {
    Span span = full_line(number);
    while (span.end > span.begin && (text_[span.end - 1] == '\n' || text_[span.end - 1] == '\r')) --span.end;
    return span;
}

std::string_view Source::indentation(std::uint32_t offset) const {
    const std::string_view content = text(line(line_of(offset)));
    return content.substr(0, content.find_first_not_of(" \t\f"));
}

std::string_view Source::newline(std::uint32_t offset) const {
    if (line_count() == 1) return "\n";
    const std::uint32_t number = std::min(line_of(offset), line_count() - 1);
    return text({line(number).end, full_line(number).end});
}

}  // namespace gpucheck::ir
