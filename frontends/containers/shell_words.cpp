#include "frontends/containers/shell_words.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace gpucheck::frontends::containers {
namespace {

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

class Splitter {
public:
    Splitter(std::string_view text, ir::Span part, bool whole_lines)
        : text_(text.substr(0, part.end)), separators_(whole_lines ? "" : ";&|()"), at_(part.begin) {}

    ShellScript split() && {
        while (at_ < text_.size()) step();
        end_command(false);
        return std::move(script_);
    }

private:
    void step() {
        const char c = text_[at_];
        if (is_one_of(c, " \t")) {
            ++at_;
        } else if (continues_line()) {
            skip_line();
        } else if (c == '#') {
            read_comment();
        } else if (is_one_of(c, "\r\n")) {
            end_line();
        } else if (is_one_of(c, separators_)) {
            const bool chained = rest().starts_with("&&") || rest().starts_with("||");
            at_ += chained ? 2 : 1;
            end_command(chained);
        } else if (rest().starts_with("<<") && !rest().starts_with("<<<")) {
            read_here_marker();
        } else {
            command_.words.push_back(read_word());
        }
    }

    void read_comment() {
        const std::size_t begin = at_;
        script_.comments.push_back(span(begin, line_end()));
        // In a Dockerfile, a line of comment may stand in the middle of an instruction.
        const std::size_t before = text_.find_last_not_of(" \t", begin - 1);
        const bool own_line = begin > 0 && before != std::string_view::npos && is_one_of(text_[before], "\r\n");
        if (own_line && separators_.empty()) {
            skip_line();
        } else {
            at_ = line_end();
        }
    }

    void end_line() {
        skip_line();
        if (!command_.words.empty()) end_command(false);
        for (const std::string& marker : std::exchange(here_markers_, {})) skip_here_document(marker);
    }

    void end_command(bool guards_next) {
        if (!command_.words.empty()) script_.commands.push_back(std::move(command_));
        command_ = {.guarded = guards_next};
    }

    void read_here_marker() {
        at_ = std::min(text_.find_first_not_of("<- \t", at_), text_.size());
        const ShellWord marker = read_word();
        // A number is the right side of a shift, as in `((1 << 4))`.
        if (!marker.text.empty() && !is_one_of(marker.text.front(), "0123456789$"))
            here_markers_.push_back(marker.text);
    }

    void skip_here_document(std::string_view marker) {
        while (at_ < text_.size()) {
            std::string_view line = text_.substr(at_, line_end() - at_);
            line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
            skip_line();
            if (line == marker) return;
        }
    }

    ShellWord read_word() {
        ShellWord word;
        const std::size_t begin = at_;
        char quote = '\0';
        while (at_ < text_.size()) {
            const char c = text_[at_];
            if (quote == '\0' && (is_one_of(c, " \t\r\n") || is_one_of(c, separators_) || continues_line())) break;
            ++at_;
            if (quote == '\0' ? is_one_of(c, "'\"`") : c == quote) {
                word.expands |= c == '`';
                quote = quote == '\0' ? c : '\0';
            } else if (c == '\\' && quote != '\'' && at_ < text_.size()) {
                word.text += text_[at_++];
            } else if (c == '$' && quote != '\'') {
                word.expands = true;
                skip_brackets();
            } else {
                word.text += c;
            }
        }
        word.span = span(begin, at_);
        return word;
    }

    void skip_brackets() {
        if (at_ == text_.size() || !is_one_of(text_[at_], "({")) return;
        std::size_t depth = 0;
        while (at_ < text_.size()) {
            const char c = text_[at_++];
            if (is_one_of(c, "({")) ++depth;
            if (is_one_of(c, ")}") && --depth == 0) return;
        }
    }

    std::string_view rest() const { return text_.substr(at_); }
    bool continues_line() const { return rest().starts_with("\\\n") || rest().starts_with("\\\r"); }
    std::size_t line_end() const { return std::min(text_.find_first_of("\r\n", at_), text_.size()); }
    void skip_line() {
        at_ = line_end();
        at_ = std::min(at_ + (rest().starts_with("\r\n") ? 2 : 1), text_.size());
    }
    static ir::Span span(std::size_t begin, std::size_t end) {
        return {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
    }

    std::string_view text_;
    std::string_view separators_;
    std::size_t at_;
    ShellCommand command_;
    std::vector<std::string> here_markers_;
    ShellScript script_;
};

}  // namespace

ShellScript split_script(std::string_view text, ir::Span part, bool whole_lines) {
    return Splitter(text, part, whole_lines).split();
}

}  // namespace gpucheck::frontends::containers
