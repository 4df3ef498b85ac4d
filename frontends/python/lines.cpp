#include "frontends/python/lines.h"

#include <algorithm>

namespace gpucheck::frontends::python {
namespace {

// CPython's own limit, for brackets and for nested f-strings alike.
constexpr unsigned max_nesting = 200;

bool opens(char c) { return c == '(' || c == '[' || c == '{'; }
bool closes(char c) { return c == ')' || c == ']' || c == '}'; }
bool is_quote(char c) { return c == '"' || c == '\''; }

bool is_formatted(std::string_view before_quote) {
    std::size_t length = 0;
    while (length < before_quote.size() && is_word_byte(before_quote[before_quote.size() - 1 - length])) ++length;
    const std::string_view prefix = before_quote.substr(before_quote.size() - length);
    return prefix.find_first_not_of("fFrR") == std::string_view::npos &&
           prefix.find_first_of("fF") != std::string_view::npos;
}

}  // namespace

bool is_word_byte(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           static_cast<unsigned char>(c) >= 0x80;
}

void LineScanner::skip_to_newline() {
    while (!at_end() && !at_newline()) ++at_;
}

void LineScanner::skip_comment() {
    const std::uint32_t begin = at_;
    skip_to_newline();
    comments_.push_back({begin, at_});
}

bool LineScanner::skip_no_break_space() {
    if (peek() != '\xC2' || peek(1) != '\xA0') return false;
    if (!no_break_space_) no_break_space_ = ir::Span{at_, at_ + 2};
    at_ += 2;
    return true;
}

bool LineScanner::skip_conflict_marker() {
    constexpr std::uint32_t length = 7;
    const char c = peek();
    if ((c != '<' && c != '=' && c != '>' && c != '|') || (at_ > 0 && text_[at_ - 1] != '\n' && text_[at_ - 1] != '\r'))
        return false;
    for (std::uint32_t ahead = 1; ahead < length; ++ahead) {
        if (peek(ahead) != c) return false;
    }
    if (!conflict_marker_) conflict_marker_ = ir::Span{at_, at_ + length};
    skip_to_newline();
    return true;
}

std::uint32_t LineScanner::skip_indentation() {
    std::uint32_t column = 0;
    while (true) {
        if (skip_no_break_space()) {
            ++column;
            continue;
        }
        switch (peek()) {
        case ' ': ++column; break;
        case '\t': column += 8 - column % 8; break;
        case '\f': column = 0; break;
        default: return column;
        }
        ++at_;
    }
}

bool LineScanner::skip_interpolation(unsigned nesting) {
    unsigned depth = 0;
    bool in_format_spec = false;
    for (++at_; !at_end() && nesting < max_nesting;) {
        const char c = peek();
        if (c == '}' && depth == 0) {
            ++at_;
            return true;
        }
        if (in_format_spec ? c == '{' : is_quote(c)) {
            if (!(in_format_spec ? skip_interpolation(nesting + 1) : skip_string(nesting + 1))) return false;
        } else if (!in_format_spec && c == '#') {
            skip_to_newline();
        } else {
            if (!in_format_spec && opens(c)) ++depth;
            if (!in_format_spec && closes(c) && depth > 0) --depth;
            in_format_spec = in_format_spec || (c == ':' && depth == 0);
            ++at_;
        }
    }
    return false;
}

bool LineScanner::skip_string(unsigned nesting) {
    const bool formatted = is_formatted(text_.substr(0, at_));
    const std::string_view quote = text_.substr(at_, peek(1) == peek() && peek(2) == peek() ? 3 : 1);
    at_ += static_cast<std::uint32_t>(quote.size());
    while (!at_end()) {
        const char c = peek();
        if (c == quote[0] && text_.substr(at_).starts_with(quote)) {
            at_ += static_cast<std::uint32_t>(quote.size());
            return true;
        }
        if (at_newline() && quote.size() == 1) return false;
        if (c == '\\') {
            ++at_;
            if (!at_end() && !(formatted && peek() == '{')) skip_newline();
        } else if (formatted && c == '{' && peek(1) != '{') {
            if (!skip_interpolation(nesting)) return false;
        } else {
            at_ += formatted && c == '{' ? 2 : 1;
        }
    }
    return false;
}

bool LineScanner::skip_gap(LogicalLine& line, unsigned depth) {
    const std::uint32_t begin = at_;
    if (peek() == '#') {
        skip_comment();
    } else if (peek() == '\\' && (peek(1) == '\n' || peek(1) == '\r')) {
        ++at_;
        skip_newline();
    } else if (depth > 0 && at_newline()) {
        skip_newline();
    } else if (!skip_no_break_space() && !skip_conflict_marker()) {
        return false;
    }
    line.gaps.push_back({begin, at_});
    return true;
}

void LineScanner::scan_tokens(LogicalLine& line) {
    unsigned depth = 0;
    while (!at_end() && line.fault.empty() && (depth > 0 || !at_newline())) {
        const char c = peek();
        if (c == ' ' || c == '\t' || c == '\f') {
            ++at_;
            continue;
        }
        if (skip_gap(line, depth)) continue;
        if (is_quote(c)) {
            if (!skip_string(0)) line.fault = "a string is never closed";
        } else {
            if (opens(c) && ++depth > max_nesting) line.fault = "brackets are nested too deeply";
            if (closes(c) && depth-- == 0) line.fault = "a bracket is closed that was never opened";
            if (c == '`') line.fault = "backticks are not Python; is this a Markdown fence?";
            ++at_;
        }
        line.span.end = at_;
    }
    if (depth > 0 && line.fault.empty()) line.fault = "a bracket is never closed";
}

std::optional<LogicalLine> LineScanner::next() {
    while (!at_end()) {
        LogicalLine line{.margin = at_};
        line.indent = skip_indentation();
        line.span = {at_, at_};
        scan_tokens(line);
        if (at_newline()) skip_newline();
        if (!line.fault.empty()) cut_short(line);
        if (line.span.size() > 0) return line;
    }
    return std::nullopt;
}

void LineScanner::cut_short(LogicalLine& line) {
    at_ = line.span.begin;
    while (true) {
        const std::uint32_t begin = at_;
        skip_to_newline();
        const std::string_view content = text_.substr(begin, at_ - begin);
        const std::size_t last = content.find_last_not_of(" \t");
        if (last != std::string_view::npos) line.span.end = begin + static_cast<std::uint32_t>(last) + 1;
        if (at_end()) break;
        skip_newline();
        if (last != std::string_view::npos && content[last] == ':') break;
        const std::uint32_t margin = at_;
        const std::uint32_t indent = skip_indentation();
        const bool goes_on = indent > line.indent || closes(peek()) || at_newline();
        at_ = margin;
        if (!goes_on) break;
    }
    line.gaps.clear();
    while (!comments_.empty() && comments_.back().begin >= line.span.begin) comments_.pop_back();
}

}  // namespace gpucheck::frontends::python
