#pragma once

#include <tree_sitter/api.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "analyzer/ir/builder.h"
#include "frontends/python/prepare.h"

namespace gpucheck::frontends::python {

/// The grammar's node types that lowering tells apart.
enum class Form : std::uint8_t {
    Other,
    Token,
    Error,
    Block,
    ExpressionStatement,
    Assignment,
    AugmentedAssignment,
    If,
    Elif,
    Else,
    For,
    While,
    Try,
    Except,
    Finally,
    With,
    Match,
    Case,
    Function,
    Class,
    Decorated,
    Import,
    ImportFrom,
    AliasedImport,
    Return,
    Raise,
    Break,
    Continue,
    Pass,
    Assert,
    Delete,
    Global,
    Nonlocal,
    Python2,
    Identifier,
    Integer,
    Float,
    String,
    Concatenation,
    Interpolation,
    True,
    False,
    None,
    Ellipsis,
    Attribute,
    Subscript,
    Slice,
    Call,
    Arguments,
    Keyword,
    Splat,
    DictSplat,
    Unary,
    Not,
    Await,
    Binary,
    Comparison,
    Conditional,
    Named,
    Lambda,
    Tuple,
    List,
    Set,
    Dict,
    Pair,
    ListComprehension,
    SetComprehension,
    DictComprehension,
    Generator,
    ForClause,
    Parenthesized,
    Yield,
    As,
    Wrapper,
    TypedParameter,
    DefaultParameter,
    TypedDefaultParameter,
    KeywordSeparator,
    GenericType,
    UnionType,
};

struct Syntax {
    TSNode node{};
    Form form = Form::Other;
    ir::Span span;
};

/// Turns tree-sitter's tree into the IR. Statements are in statements.cpp, and expressions in expressions.cpp.
class Lowering {
public:
    Lowering(std::shared_ptr<const ir::Source> source, const Prepared& prepared, TSNode root);
    Lowering(const Lowering&) = delete;
    Lowering& operator=(const Lowering&) = delete;
    ~Lowering() { ts_tree_cursor_delete(&cursor_); }

    ir::Tree run() &&;

private:
    using Parts = std::vector<Syntax>;
    using Ids = std::vector<ir::NodeId>;

    /// A node's children, with or without its keywords and punctuation.
    Parts parts(const Syntax& parent, bool tokens = false);
    std::string_view text(ir::Span span) const { return source_->text(span); }
    ir::Symbol symbol(const Syntax& syntax) const { return ir::Symbol(text(syntax.span)); }
    ir::NodeId opaque(const Syntax& syntax);
    ir::NodeId too_deep(const Syntax& syntax);
    ir::NodeId synthetic_block(ir::NodeId only);
    void report_errors(const Syntax& root);

    ir::NodeId block(const Syntax& syntax);
    void statement(const Syntax& syntax, Ids& into);
    ir::NodeId single_statement(const Syntax& syntax, const Parts& all);
    ir::NodeId branch(const Syntax& syntax, const Parts& all);
    ir::NodeId loop(const Syntax& syntax, const Parts& all);
    ir::NodeId attempt(const Syntax& syntax, const Parts& all);
    ir::NodeId scope(const Syntax& syntax, const Parts& all);
    ir::NodeId match(const Syntax& syntax, const Parts& all);
    void captures(const Syntax& pattern, Ids& into, unsigned depth);
    ir::NodeId definition(const Syntax& syntax, const Ids& decorators);
    ir::NodeId parameters(const Syntax& syntax);
    void imports(const Syntax& syntax, Ids& into);

    ir::NodeId expression(const Syntax& syntax);
    ir::NodeId compound(const Syntax& syntax);
    Ids expressions(std::span<const Syntax> all);
    ir::NodeId literal(ir::Span span, ir::Op op, std::string_view value);
    ir::NodeId integer(const Syntax& syntax);
    ir::NodeId string(const Syntax& syntax);
    ir::NodeId postfix(ir::Kind kind, const Syntax& syntax, Ids children);
    void check_arguments(const Ids& arguments);
    ir::NodeId operation(const Syntax& syntax);
    ir::NodeId assignment(const Syntax& syntax);
    ir::NodeId slice(const Syntax& syntax);
    ir::NodeId comprehension(const Syntax& syntax, ir::Op op);

    std::shared_ptr<const ir::Source> source_;
    const Prepared& prepared_;
    TSNode root_;
    TSTreeCursor cursor_;
    ir::Builder builder_;
    unsigned depth_ = 0;
    bool reported_depth_ = false;
};

}  // namespace gpucheck::frontends::python
