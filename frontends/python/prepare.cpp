#include "frontends/python/prepare.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "frontends/python/lines.h"
#include "frontends/python/syntax.h"

namespace gpucheck::frontends::python {
namespace {

constexpr std::size_t max_blocks = 100;  // CPython's own limit.
constexpr std::size_t max_problems = 100;

std::string_view first_word(std::string_view text) {
    return text.substr(0, static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_byte) - text.begin()));
}

std::string_view after_word(std::string_view text) {
    text.remove_prefix(first_word(text).size());
    return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

/// Whether a line parses once it is given the neighbours that its keyword calls for.
bool parses_alone(std::string_view line) {
    const std::string_view word = first_word(line);
    std::string program;
    if (word == "elif" || word == "else") program = "if 0: pass\n";
    if (word == "except" || word == "finally") program = "try: pass\n";
    program += line;
    if (line.ends_with(':')) program += word == "match" ? "\n case _: pass" : " pass";
    if (line.starts_with('@')) program += "\ndef f(): pass";
    if (!has_errors(parse_syntax(program + "\n"))) return true;
    return word == "case" && !has_errors(parse_syntax("match x:\n " + program + "\n"));
}

/// Whether a line may stop in the middle of an expression. The grammar would go on with the next line, and see no
/// error.
bool may_be_unfinished(std::string_view line) {
    if (line.empty() || line.ends_with("...") || line.ends_with("import *")) return false;
    if (!is_word_byte(line.back()))
        return std::string_view("+-*/%&|^<>=@~.").find(line.back()) != std::string_view::npos;
    const auto length = std::find_if_not(line.rbegin(), line.rend(), is_word_byte) - line.rbegin();
    const std::string_view word = line.substr(line.size() - static_cast<std::size_t>(length));
    return word == "and" || word == "or" || word == "not" || word == "in" || word == "is" || word == "if" ||
           word == "else" || word == "as" || word == "import" || word == "from" || word == "assert" || word == "del";
}

class Preparer {
public:
    Preparer(std::string_view source, std::span<const ir::Span> sound)
        : source_(source), scanner_(source), sound_(sound) {
        result_.text.assign(source.size() + 1, '\n');
    }

    Prepared run() && {
        while (auto line = scanner_.next()) {
            if (result_.problems.size() >= max_problems) {
                result_.problems.push_back({line->span, "too many syntax errors; the rest of the file is not checked"});
                break;
            }
            add(std::move(*line));
        }
        close_previous(false);
        if (const auto space = scanner_.no_break_space())
            result_.problems.push_back({*space, "syntax error: a no-break space, read as a space"});
        if (const auto marker = scanner_.conflict_marker()) report(*marker, "a merge conflict is not resolved");
        result_.comments = scanner_.comments();
        return std::move(result_);
    }

private:
    std::string_view shown(ir::Span span) const {
        return std::string_view(result_.text).substr(span.begin, span.size());
    }
    void fill(ir::Span span, char with) { std::fill_n(result_.text.begin() + span.begin, span.size(), with); }
    void report(ir::Span span, std::string_view cause) {
        result_.problems.push_back({span, std::string("syntax error: ").append(cause)});
    }

    bool is_sound(ir::Span line) const {
        const auto next = std::ranges::upper_bound(sound_, line.begin, {}, &ir::Span::begin);
        return next != sound_.begin() && std::prev(next)->contains(line) && !may_be_unfinished(shown(line));
    }

    void add(LogicalLine line) {
        if (line.fault.empty()) copy(line);
        if (line.fault.empty() && !is_sound(line.span) && !parses(line.span)) {
            line.fault = "this statement is not valid Python";
            fill(line.span, '\n');
            if (source_.substr(line.span.begin, line.span.size()).find_first_of("\"'") == std::string_view::npos ||
                !line.gaps.empty())
                scanner_.cut_short(line);
        }
        if (line.indent > 0 && indents_.size() >= max_blocks && line.indent > indents_.back()) {
            report(line.span, "blocks are nested too deeply");
            fill(line.span, '\n');
            return;
        }
        indent(line);
        if (!line.fault.empty()) report(line.span, line.fault);
        previous_ = std::move(line);
    }

    void copy(const LogicalLine& line) {
        std::ranges::replace_copy(source_.substr(line.span.begin, line.span.size()),
                                  result_.text.begin() + line.span.begin, '\r', '\n');
        for (const ir::Span gap : line.gaps) {
            if (gap.begin < line.span.end) fill(gap, ' ');
        }
        // A backslash before CRLF in a string must still escape the whole line end.
        for (std::size_t at = 0; (at = shown(line.span).find("\\\n\n", at)) != std::string_view::npos; ++at) {
            result_.text[line.span.begin + at + 1] = source_[line.span.begin + at + 1];
        }
        drop_type_parameters(line.span);
    }

    // They mean nothing to the analysis, and the grammar lacks their defaults.
    void drop_type_parameters(ir::Span span) {
        std::string_view rest = shown(span);
        if (first_word(rest) == "async") rest = after_word(rest);
        const std::string_view word = first_word(rest);
        if (word != "def" && word != "class" && word != "type") return;
        const std::string_view name = first_word(after_word(rest));
        if (name.empty() || name == "in" || name == "if" || name == "or" || name == "and" || name == "is") return;
        rest = after_word(after_word(rest));
        if (!rest.starts_with('[')) return;
        const auto begin = static_cast<std::uint32_t>(span.end - rest.size());
        int depth = 0;
        for (std::uint32_t i = 0; i < rest.size(); ++i) {
            depth += static_cast<int>(rest[i] == '[') - static_cast<int>(rest[i] == ']');
            if (depth == 0) {
                fill({begin, begin + i + 1}, ' ');
                return;
            }
        }
    }

    // The grammar takes `*` before only some operands. Any other is shown as `~`, which lowering turns back.
    bool parses(ir::Span span) {
        // Before a name, it may be that of a target, where `~` is wrong.
        return parses_alone(shown(span)) || parses_without_stars(span, false) || parses_without_stars(span, true);
    }

    bool parses_without_stars(ir::Span span, bool before_names) {
        bool changed = false;
        char before = ',';
        for (std::uint32_t at = span.begin; at < span.end; ++at) {
            char& c = result_.text[at];
            const std::string_view earlier = shown({span.begin, at});
            const bool starts_operand = std::string_view(",[(=").find(before) != std::string_view::npos ||
                                        earlier.ends_with("return ") || earlier.ends_with("yield ") ||
                                        earlier.ends_with(" in ");
            if (c == '*' && starts_operand && result_.text[at + 1] != '*' &&
                (before_names || !is_word_byte(result_.text[at + 1]))) {
                c = '~';
                changed = true;
            }
            if (c != ' ') before = c;
        }
        return changed && parses_alone(shown(span));
    }

    /// Settles the previous line, now that it is known whether a block follows it.
    void close_previous(bool block_follows) {
        if (previous_.span.size() == 0) return;
        if (previous_.fault.empty()) {
            if (!block_follows && shown(previous_.span).ends_with(':'))
                report(previous_.span, "an indented block must follow");
            return;
        }
        const std::string_view placeholder = block_follows ? "if 0:" : "0";
        fill(previous_.span, ' ');
        std::ranges::copy(placeholder, result_.text.begin() + previous_.span.begin);
        result_.placeholders.push_back(previous_.span);
    }

    /// Writes one space for each open block, which needs no more room than the line's own indentation has.
    void indent(const LogicalLine& line) {
        if (indents_.empty()) indents_.push_back(line.indent);
        const bool may_open =
            previous_.fault.empty() ? shown(previous_.span).ends_with(':') : previous_.span.size() >= 5;
        const bool opens_block = line.indent > indents_.back() && may_open;
        close_previous(opens_block);
        if (opens_block) indents_.push_back(line.indent);
        while (indents_.size() > 1 && line.indent <= indents_[indents_.size() - 2]) indents_.pop_back();
        if (line.indent != indents_.back() && line.indent != stray_indent_ && previous_.fault.empty())
            report(line.span, "the indentation matches no open block");
        stray_indent_ = line.indent;
        if (indents_.size() == 1) indents_[0] = std::min(indents_[0], line.indent);
        const auto depth = std::min(static_cast<std::uint32_t>(indents_.size() - 1), line.span.begin - line.margin);
        fill({line.span.begin - depth, line.span.begin}, ' ');
    }

    std::string_view source_;
    LineScanner scanner_;
    std::span<const ir::Span> sound_;
    Prepared result_;
    LogicalLine previous_;
    std::vector<std::uint32_t> indents_;
    std::uint32_t stray_indent_ = 0;
};

}  // namespace

Prepared prepare(std::string_view source, std::span<const ir::Span> sound) { return Preparer(source, sound).run(); }

}  // namespace gpucheck::frontends::python
