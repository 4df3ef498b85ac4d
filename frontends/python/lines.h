#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/ir/source.h"

namespace gpucheck::frontends::python {

/// One statement, or one header with whatever follows its colon on the same line.
struct LogicalLine {
    ir::Span span;               ///< From its first token to its last.
    std::uint32_t margin = 0;    ///< Where its first physical line starts.
    std::uint32_t indent = 0;    ///< In columns.
    std::vector<ir::Span> gaps;  ///< Line ends, comments, backslashes and no-break spaces between its tokens.
    std::string_view fault;      ///< Why it cannot be Python, if the tokens alone show that.
};

/// Splits Python into logical lines, knowing only strings, comments and brackets.
class LineScanner {
public:
    explicit LineScanner(std::string_view text) : text_(text) {}

    std::optional<LogicalLine> next();
    /// Ends the last line where its layout suggests, whatever brackets it left open, and goes on from there.
    void cut_short(LogicalLine& line);

    const std::vector<ir::Span>& comments() const { return comments_; }
    /// The first no-break space outside strings and comments.
    std::optional<ir::Span> no_break_space() const { return no_break_space_; }

    /// The first of the lines that git writes round a merge conflict. They are passed over, like comments.
    std::optional<ir::Span> conflict_marker() const { return conflict_marker_; }

private:
    char peek(std::uint32_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
    bool at_end() const { return at_ >= text_.size(); }
    bool at_newline() const { return peek() == '\n' || peek() == '\r'; }
    void skip_newline() { at_ += peek() == '\r' && peek(1) == '\n' ? 2 : 1; }
    void skip_to_newline();
    bool skip_no_break_space();
    bool skip_conflict_marker();
    std::uint32_t skip_indentation();
    bool skip_gap(LogicalLine& line, unsigned depth);
    void skip_comment();
    bool skip_string(unsigned nesting);
    bool skip_interpolation(unsigned nesting);
    void scan_tokens(LogicalLine& line);

    std::string_view text_;
    std::uint32_t at_ = 0;
    std::vector<ir::Span> comments_;
    std::optional<ir::Span> no_break_space_;
    std::optional<ir::Span> conflict_marker_;
};

bool is_word_byte(char c);

}  // namespace gpucheck::frontends::python
