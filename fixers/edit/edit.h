#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/findings/finding.h"
#include "analyzer/ir/tree.h"

/// The small rewrites that fixers share, for Python and C++. Each keeps comments, indentation characters and line
/// ends, and gives nothing inside a macro or where the layout defeats it.
namespace gpucheck::fixers {

using findings::Edit;
using Edits = std::vector<Edit>;
/// What a rewrite does to the text, or nothing if it cannot be made.
using Change = std::optional<Edits>;
/// New code, without line ends. Each leading tab stands for one level of the file's own indentation.
using Lines = std::vector<std::string>;

/// All of the changes, in order; nothing if one is missing or two overlap. Insertions at one place are joined.
Change combine(const std::vector<Change>& changes);

/// Whether one of some edits replaces some of a node, or adds to its inside.
bool touches(const Edits& edits, ir::Node node);

// Expressions

/// Whether a node is written out in the source, in its own span. A macro's argument is.
bool is_editable(ir::Node node);
/// Replaces a node's text, leaving any parentheses round it. Refuses to drop a comment.
Change replace(ir::Node node, std::string text);
/// Puts text on both sides of a node.
Change surround(ir::Node node, std::string before, std::string after);

/// How tightly an expression holds together, loosest first, in Python's order.
enum class Precedence : std::uint8_t {
    Tuple,
    Lambda,  ///< Anything that may be an argument.
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    Power,
    Postfix,  ///< Anything that `.member` may follow.
};
Precedence precedence_of(ir::Op op);
Precedence precedence_of(ir::Node node);
/// A node's text, in parentheses if it holds together less tightly than its new place needs.
std::string text_as(ir::Node node, Precedence needed);
/// Like `replace`, adding the parentheses that an expression of this precedence needs in the node's place.
Change replace(ir::Node node, std::string text, Precedence precedence);
/// Appends `.detach()` or the like to an expression.
Change append(ir::Node node, std::string_view postfix);

// Arguments

/// Adds a last argument as it is written: `stream`, `non_blocking=True`. A positional one goes before any keywords.
Change add_argument(ir::Node call, std::string_view text);
/// Gives a keyword argument a value, adding it if need be. Refuses to add one beside `**kwargs`.
Change set_argument(ir::Node call, std::string_view keyword, std::string_view value);
/// Removes an argument, given as itself or as a keyword's value, with its comma.
Change remove_argument(ir::Node argument);

// Statements. Each takes a statement, or any node in one.

/// Leaves `pass` or `{}` where a body would be empty, and a trailing comment on a line of its own.
Change remove_statement(ir::Node statement);
/// Replaces the statements of one block from `first` to `last`. Each of their comments goes above the new line
/// that sets the same variable, or else above them all.
Change replace_statements(ir::Node first, ir::Node last, const Lines& lines);
/// Inserts above a statement and the comments and pragmas directly over it. The body of a one-line `if` moves to its
/// own lines, and a C++ body gains braces; two such insertions into one body overlap.
Change insert_before(ir::Node statement, const Lines& lines);
Change insert_after(ir::Node statement, const Lines& lines);
/// Both at once, leaving the statement's inside free for other edits. Either may be empty.
Change insert_around(ir::Node statement, const Lines& before, const Lines& after);
/// Indents the statements of one Python block from `first` to `last` under a header such as `if ready:`.
Change wrap_in(ir::Node first, ir::Node last, const std::string& header);
inline Change wrap_in_with(ir::Node first, ir::Node last, std::string_view manager) {
    return wrap_in(first, last, "with " + std::string(manager) + ":");
}

// Names

/// A name that the function around `at` does not use and the file does not define. It is `stem`, or else that after
/// one of the user's own names: the statement's target, a name in the code of its `value`, or what a loop runs over.
std::string unused_name(ir::Node at, std::string_view stem, std::string_view value = {},
                        const std::vector<findings::Binding>& also_taken = {});
/// Whether a Python name is bound in any scope that `at` sees, so that it is not the builtin.
bool is_bound(ir::Node at, std::string_view name);

struct Spelling {
    std::string text;  ///< `th`, `F`, `nn.functional`
    Edits import;      ///< Empty if the module is at hand. Pass it to `combine` with the other changes.
};
/// How a Python file names a module such as `torch.nn.functional` at a node. Nothing if its name is taken.
std::optional<Spelling> spell_module(ir::Node at, std::string_view module);

}  // namespace gpucheck::fixers
