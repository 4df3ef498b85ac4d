#include "frontends/python/lowering.h"

#include <algorithm>
#include <map>
#include <utility>

#include "frontends/python/syntax.h"

namespace gpucheck::frontends::python {
namespace {

std::vector<Form> forms_by_symbol() {
    using enum Form;
    const std::map<std::string_view, Form> named = {
        {"block", Block},
        {"expression_statement", ExpressionStatement},
        {"assignment", Assignment},
        {"augmented_assignment", AugmentedAssignment},
        {"if_statement", If},
        {"elif_clause", Elif},
        {"else_clause", Else},
        {"for_statement", For},
        {"while_statement", While},
        {"try_statement", Try},
        {"except_clause", Except},
        {"finally_clause", Finally},
        {"with_statement", With},
        {"match_statement", Match},
        {"case_clause", Case},
        {"function_definition", Function},
        {"class_definition", Class},
        {"decorated_definition", Decorated},
        {"import_statement", Import},
        {"import_from_statement", ImportFrom},
        {"aliased_import", AliasedImport},
        {"return_statement", Return},
        {"raise_statement", Raise},
        {"break_statement", Break},
        {"continue_statement", Continue},
        {"pass_statement", Pass},
        {"future_import_statement", Pass},
        {"assert_statement", Assert},
        {"delete_statement", Delete},
        {"global_statement", Global},
        {"nonlocal_statement", Nonlocal},
        {"print_statement", Python2},
        {"exec_statement", Python2},
        {"identifier", Identifier},
        {"integer", Integer},
        {"float", Float},
        {"string", String},
        {"concatenated_string", Concatenation},
        {"interpolation", Interpolation},
        {"true", True},
        {"false", False},
        {"none", None},
        {"ellipsis", Ellipsis},
        {"attribute", Attribute},
        {"member_type", Attribute},
        {"subscript", Subscript},
        {"slice", Slice},
        {"call", Call},
        {"argument_list", Arguments},
        {"keyword_argument", Keyword},
        {"list_splat", Splat},
        {"list_splat_pattern", Splat},
        {"splat_type", Splat},
        {"dictionary_splat", DictSplat},
        {"dictionary_splat_pattern", DictSplat},
        {"unary_operator", Unary},
        {"not_operator", Not},
        {"await", Await},
        {"binary_operator", Binary},
        {"boolean_operator", Binary},
        {"comparison_operator", Comparison},
        {"conditional_expression", Conditional},
        {"named_expression", Named},
        {"lambda", Lambda},
        {"tuple", Tuple},
        {"tuple_pattern", Tuple},
        {"pattern_list", Tuple},
        {"expression_list", Tuple},
        {"list", List},
        {"list_pattern", List},
        {"set", Set},
        {"dictionary", Dict},
        {"pair", Pair},
        {"list_comprehension", ListComprehension},
        {"set_comprehension", SetComprehension},
        {"dictionary_comprehension", DictComprehension},
        {"generator_expression", Generator},
        {"for_in_clause", ForClause},
        {"parenthesized_expression", Parenthesized},
        {"yield", Yield},
        {"as_pattern", As},
        {"as_pattern_target", Wrapper},
        {"type", Wrapper},
        {"decorator", Wrapper},
        {"if_clause", Wrapper},
        {"typed_parameter", TypedParameter},
        {"default_parameter", DefaultParameter},
        {"typed_default_parameter", TypedDefaultParameter},
        {"keyword_separator", KeywordSeparator},
        {"generic_type", GenericType},
        {"union_type", UnionType},
    };
    std::vector<Form> forms(ts_language_symbol_count(grammar()), Token);
    for (std::size_t index = 0; index < forms.size(); ++index) {
        const auto symbol = static_cast<TSSymbol>(index);
        if (ts_language_symbol_type(grammar(), symbol) != TSSymbolTypeRegular) continue;
        const auto found = named.find(ts_language_symbol_name(grammar(), symbol));
        forms[index] = found == named.end() ? Other : found->second;
    }
    return forms;
}

Syntax describe(TSNode node) {
    static const std::vector<Form> forms = forms_by_symbol();
    const TSSymbol symbol = ts_node_symbol(node);
    return {
        node, symbol < forms.size() ? forms[symbol] : Form::Error, {ts_node_start_byte(node), ts_node_end_byte(node)}};
}

}  // namespace

Lowering::Lowering(std::shared_ptr<const ir::Source> source, const Prepared& prepared, TSNode root)
    : source_(std::move(source)),
      prepared_(prepared),
      root_(root),
      cursor_(ts_tree_cursor_new(root)),
      builder_(source_, ir::Language::Python) {}

Lowering::Parts Lowering::parts(const Syntax& parent, bool tokens) {
    Parts found;
    found.reserve(4);
    const auto size = static_cast<std::uint32_t>(source_->text().size());
    ts_tree_cursor_reset(&cursor_, parent.node);
    for (bool more = ts_tree_cursor_goto_first_child(&cursor_); more;
         more = ts_tree_cursor_goto_next_sibling(&cursor_)) {
        Syntax child = describe(ts_tree_cursor_current_node(&cursor_));
        child.span = {std::min(child.span.begin, size), std::min(child.span.end, size)};
        if (tokens || child.form != Form::Token) found.push_back(child);
    }
    return found;
}

ir::NodeId Lowering::opaque(const Syntax& syntax) {
    return builder_.add(ir::Kind::Opaque, syntax.span, expressions(parts(syntax)));
}

ir::NodeId Lowering::too_deep(const Syntax& syntax) {
    if (!std::exchange(reported_depth_, true)) builder_.problem(syntax.span, "nested too deeply to check");
    return builder_.add(ir::Kind::Opaque, syntax.span);
}

ir::NodeId Lowering::synthetic_block(ir::NodeId only) {
    return builder_.with(builder_.add(ir::Kind::Block, builder_[only].span, {only}), ir::Flag::Synthetic);
}

// Errors that no single line shows, such as an `else` with no `if`.
void Lowering::report_errors(const Syntax& root) {
    if (!ts_node_has_error(root.node) || !prepared_.problems.empty()) return;
    Syntax at = root;
    while (at.form != Form::Error) {
        const Parts all = parts(at, true);
        const auto faulty = std::ranges::find_if(all, [](const Syntax& part) { return ts_node_has_error(part.node); });
        if (faulty == all.end()) break;
        at = *faulty;
    }
    builder_.problem(at.span, "syntax error: this does not fit the statements around it");
}

ir::Tree Lowering::run() && {
    for (const ir::Span comment : prepared_.comments) builder_.comment(comment);
    for (const ir::Problem& problem : prepared_.problems) builder_.problem(problem.span, problem.message);
    Syntax root = describe(root_);
    root.span = {0, static_cast<std::uint32_t>(source_->text().size())};
    report_errors(root);
    const ir::NodeId module = block(root);
    builder_[module].span = root.span;
    return std::move(builder_).finish(module);
}

}  // namespace gpucheck::frontends::python
