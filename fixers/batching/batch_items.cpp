#include "fixers/batching/batch_items.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/flow/execution.h"
#include "analyzer/flow/program.h"
#include "analyzer/library/words.h"
#include "fixers/batching/bindings.h"
#include "fixers/batching/split.h"
#include "fixers/edit/layout.h"
#include "fixers/helpers/helpers.h"
#include "fixers/safety/rewrite.h"

namespace gpucheck::fixers {
namespace {

using facts::Facts;
using ir::Flag;
using ir::Kind;
using ir::Node;
using ir::Op;
using ir::Span;
using Fate = Piece::Fate;

/// The source of a span, with those of some edits that lie in it.
std::string edited(const ir::Source& source, Span span, Edits edits) {
    std::ranges::sort(edits, {}, &Edit::span);
    std::string text;
    std::uint32_t copied = span.begin;
    for (const Edit& edit : edits) {
        if (!span.contains(edit.span) || edit.span.begin < copied) continue;
        text += fmt::format("{}{}", source.text({copied, edit.span.begin}), edit.text);
        copied = edit.span.end;
    }
    return text + std::string(source.text({copied, span.end}));
}

std::string as_group(const std::vector<std::string>& names) {
    return names.size() == 1 ? names[0] : fmt::format("({})", fmt::join(names, ", "));
}

/// The names of a target that can be a function's parameters. Empty for a nested one.
std::vector<std::string> parameters_for(Node target) {
    if (target.is(Kind::Name)) return {std::string(target.text())};
    std::vector<std::string> names;
    for (const Node part : target.children()) {
        if (!part.is(Kind::Name) || std::ranges::count(names, part.text()) > 0) return {};
        names.emplace_back(part.text());
    }
    return target.is(Kind::Collection) && names.size() > 1 ? names : std::vector<std::string>();
}

/// `score_output` for `score(text)`.
std::string output_name(Node call) {
    const std::string_view called = call.callee().name().str();
    return called.empty() || called.starts_with('_') || called.size() > 12 ? "output"
                                                                           : fmt::format("{}_output", called);
}

/// `run_prompt` for `for i, prompt in ...`.
std::string function_name(Node loop) {
    const auto is_word = [](Node part) { return part.is(Kind::Name) && part.text().size() > 3; };
    const ir::Nodes parts = loop.target().subtree();
    const auto found = std::ranges::find_if(parts, is_word);
    return fmt::format("run_{}", found == parts.end() ? "item" : (*found).text());
}

/// The last arguments of `batched`.
std::string models_of(const Conduct& ahead, bool takes_all_items) {
    return fmt::format("{}{}", fmt::join(ahead.models, ", "),
                       takes_all_items && ahead.may_overlap() ? ", overlap=True" : "");
}

/// Rewrites a `for` statement as a function and a loop over its results.
class LoopWriter {
public:
    LoopWriter(Rewrite& rewrite, Node loop, Split split, Edits inner)
        : rewrite_(&rewrite),
          source_(&rewrite.facts().source()),
          loop_(loop),
          split_(std::move(split)),
          ahead_edits_(std::move(inner)),
          newline_(source_->newline(loop.span().begin)),
          indentation_(source_->indentation(loop.body().child(0).span().begin)) {}

    Edit write() {
        const std::uint32_t begin = source_->line(source_->line_of(loop_.span().begin)).begin;
        const std::uint32_t header_end = end_of_header(loop_);
        cursor_ = header_end;
        name_parts();
        for (const Piece& piece : split_.pieces) place(piece);
        const std::uint32_t end = end_of_line(loop_.body().children().back().span().end);
        behind_ += source_->text({cursor_, end});
        if (behind_.find_first_not_of(" \t\r\n") == std::string::npos) behind_ = newline_ + indentation_ + "pass";
        const std::string_view outer = source_->indentation(loop_.span().begin);
        const std::uint32_t colon = skip_forward(loop_.tree(), outer_span(loop_.iterable()).end);
        const std::string name = rewrite_->fresh_name(loop_, function_name(loop_));
        const std::string function = function_text(name);
        // The first statement that stays may have had an empty line above it.
        while (behind_.starts_with(newline_ + newline_)) behind_.erase(0, newline_.size());
        const std::string gap = outer.empty() ? newline_ + newline_ : newline_;
        const Node above = loop_.parent().child(0);
        const std::uint32_t code_above = source_->line_of(skip_backward(loop_.tree(), begin));
        const bool is_crowded = above != loop_ && code_above + 1 == source_->line_of(begin);
        return {{begin, end},
                fmt::format("{0}{1}{2}{3}{4}{1}{5}{6}{7}", is_crowded ? gap : "", outer, function, newline_, gap,
                            header(name), source_->text({colon, header_end}), behind_)};
    }

private:
    std::uint32_t end_of_line(std::uint32_t offset) const { return source_->line(source_->line_of(offset)).end; }

    std::uint32_t end_of_header(Node statement) {
        Node first = statement.body().child(0);
        while (statement.body().has(Flag::Synthetic) && first.is(Kind::Scope)) {
            statement = first;
            first = first.body().child(0);
        }
        rewrite_->refuse_if(!starts_line(loop_.tree(), first.span().begin));
        return end_of_line(skip_backward(loop_.tree(), first.span().begin));
    }

    void name_parts() {
        results_ = split_.results;
        for (const Piece& piece : split_.pieces) {
            for (const Node call : piece.calls) {
                results_.push_back(rewrite_->fresh_name(call, output_name(call), call.text()));
                behind_edits_.push_back({call.span(), results_.back()});
            }
        }
        for (const Node node : loop_.body().subtree()) {
            if (leaves_iteration(node, loop_))
                ahead_edits_.push_back({node.span(), node.op() == Op::Break ? "return STOP" : "return SKIP"});
        }
        if (split_.attempt) future_ = rewrite_->fresh_name(loop_, "outcome");
    }

    /// Each part of the text runs from the end of one line to the end of another, with the comments above it.
    void place(const Piece& piece) {
        const Node statement = piece.statement;
        if (piece.fate == Fate::Opens) return open(statement);
        const Span span{cursor_, end_of_line(statement.span().end)};
        cursor_ = span.end;
        rewrite_->refuse_if(!starts_line(loop_.tree(), statement.span().begin) ||
                            !ends_line(loop_.tree(), statement.span().end));
        if (piece.fate != Fate::Stays) add_ahead(edited(*source_, span, ahead_edits_), statement);
        for (const Node call : piece.calls) {
            const auto name = std::ranges::find(behind_edits_, call.span(), &Edit::span);
            add_ahead(fmt::format("{}{}{} = {}", newline_, source_->indentation(statement.span().begin), name->text,
                                  edited(*source_, call.span(), ahead_edits_)),
                      statement);
        }
        if (piece.fate != Fate::Moves) keep(edited(*source_, span, behind_edits_));
        if (&piece != &split_.pieces.back()) return;
        // A `with` that has lost all of its statements goes from the loop.
        for (Node inner = statement; inner.parent() != loop_.body(); inner = inner.parent().parent()) {
            if (inner.parent().children().back() != inner) break;
            if (!inner.parent().has(Flag::Synthetic) && !waiting_headers_.empty()) waiting_headers_.pop_back();
        }
        keep("");
    }

    void open(Node statement) {
        if (statement.parent().has(Flag::Synthetic)) return;
        const std::string text(source_->text({cursor_, end_of_header(statement)}));
        cursor_ += static_cast<std::uint32_t>(text.size());
        if (statement.is(Kind::Scope)) {
            add_ahead(text, statement);
            waiting_headers_.push_back(text);
            return;
        }
        const std::string names = results_.empty() ? "" : fmt::format("{} = ", fmt::join(results_, ", "));
        keep(fmt::format("{}{}{}{}{}.result()", text, newline_,
                         source_->indentation(statement.body().child(0).span().begin), names, future_));
    }

    void keep(std::string_view text) {
        behind_ += fmt::format("{}{}", fmt::join(waiting_headers_, ""), text);
        waiting_headers_.clear();
    }

    /// What comes out of a `try` moves one level to the left.
    void add_ahead(std::string text, Node statement) {
        if (split_.attempt.body().contains(statement)) {
            const std::string deep =
                "\n" + std::string(source_->indentation(split_.attempt.body().child(0).span().begin));
            rewrite_->refuse_if(text.find(R"(""")") != std::string::npos || text.find("'''") != std::string::npos);
            for (std::size_t at = 0; (at = text.find(deep, at)) != std::string::npos; at += indentation_.size() + 1)
                text.replace(at, deep.size(), "\n" + indentation_);
        }
        if (ahead_.empty()) {
            while (text.starts_with(newline_ + newline_)) text.erase(0, newline_.size());
        }
        last_begin_ = ahead_.size();
        ahead_ += text;
    }

    std::string function_text(std::string_view name) {
        std::vector<std::string> parameters = parameters_for(loop_.target());
        std::string unpacking;
        if (parameters.empty()) {
            parameters = {rewrite_->fresh_name(loop_, "item")};
            unpacking = fmt::format("{}{}{} = {}", newline_, indentation_, loop_.target().text(), parameters[0]);
        }
        // `x = f(item)` and then `return x` is one line.
        const std::string results = fmt::format("{}", fmt::join(results_, ", "));
        const std::string start = newline_ + indentation_;
        const std::size_t at = ahead_.find(start + results + " = ", last_begin_);
        const Piece& last = split_.pieces.back();
        if (at != std::string::npos && (last.fate == Fate::Stays || last.statement.is(Kind::Assign)) &&
            !last.statement.value().is(Kind::Assign)) {
            ahead_.replace(at + start.size(), results.size() + 2, "return");
        } else if (!results_.empty()) {
            ahead_ += fmt::format("{}return {}", start, results);
        }
        return fmt::format("def {}({}):{}{}", name, fmt::join(parameters, ", "), unpacking, ahead_);
    }

    std::string header(std::string_view function) const {
        const Node target = loop_.target();
        const bool is_replaced =
            target.is(Kind::Name) && !split_.attempt && std::ranges::count(results_, target.text()) > 0;
        const std::string result = results_.empty() ? "_" : as_group(results_);
        return fmt::format("for {}, {} in batched({}, {}, {}{})",
                           is_replaced ? "_" : text_as(target, Precedence::Lambda), split_.attempt ? future_ : result,
                           function, text_as(loop_.iterable(), Precedence::Lambda),
                           models_of(split_.ahead, ahead_.find("return STOP") == std::string::npos),
                           split_.attempt ? ", futures=True" : "");
    }

    Rewrite* rewrite_;
    const ir::Source* source_;
    Node loop_;
    Split split_;
    Edits ahead_edits_;
    Edits behind_edits_;
    std::string newline_;
    std::string indentation_;
    std::vector<std::string> results_;
    std::vector<std::string> waiting_headers_;
    std::string future_;
    std::string ahead_;
    std::string behind_;
    std::size_t last_begin_ = 0;
    std::uint32_t cursor_ = 0;
};

std::optional<Edit> batch_statement(Rewrite& rewrite, Node loop, Node work, const Edits& inner) {
    const Facts& facts = rewrite.facts();
    std::optional<Split> split = loop.otherwise() ? std::nullopt : split_iteration(facts, loop, work);
    if (!split || !starts_line(loop.tree(), loop.span().begin)) return std::nullopt;
    split->ahead += conduct_of_iterating(facts, loop.iterable(), loop);
    runs_ahead(rewrite, split->ahead, split->behind);
    return LoopWriter(rewrite, loop, std::move(*split), inner).write();
}

/// Whether all the items of a generator are taken at once.
bool is_drained(const Facts& facts, Node generator) {
    const Node call = generator.parent();
    return call.positional(0) == generator &&
           (library::lists("sum list tuple max min sorted set dict", facts.api_name(call)) ||
            library::lists("join extend", call.callee().name().str()));
}

/// `[g(y) for x, y in batched(lambda x: f(x), xs, model)]`
std::optional<Edit> batch_comprehension(Rewrite& rewrite, Node loop, const Edits& inner) {
    const Facts& facts = rewrite.facts();
    const Node whole = loop.parent();
    if (whole.op() == Op::Generator && !is_drained(facts, whole)) return std::nullopt;
    Conduct ahead;
    Conduct behind;
    std::vector<std::string> variables;
    Node clause = loop;
    for (; clause.is(Kind::Loop) || clause.is(Kind::If); clause = clause.body().child(0)) {
        ahead += conduct_of_iterating(facts, clause.iterable(), loop);
        if (clause != loop)
            ahead += conduct_of(facts, clause.is(Kind::If) ? clause.condition() : clause.iterable(), loop);
        for (const Node name : clause.target().subtree()) {
            if (name.is(Kind::Name) && std::ranges::count(variables, name.text()) == 0)
                variables.emplace_back(name.text());
        }
    }
    const Node element = clause.value();
    const std::vector<Node> calls = model_calls_in(facts, element);
    const auto assigns = [](Node node) { return node.is(Kind::Assign); };
    if (calls.empty() || !ahead.models.empty() || std::ranges::any_of(whole.subtree(), assigns)) return std::nullopt;

    // The whole element runs ahead if it may: that frees each item's tensors soonest.
    const Node value = element.is(Kind::Pair) ? element.value() : element;
    const bool moves_all = value.contains(calls[0]) && conduct_of(facts, value, loop).may_run_ahead();
    const Node moved = moves_all ? value : calls[0];
    ahead += conduct_of(facts, moved, loop);
    if (moved != element) behind = conduct_of(facts, element, loop);
    runs_ahead(rewrite, ahead, behind);
    rewrite.refuse_if(behind.acts && ahead.prints);

    const ir::Source& source = facts.source();
    const std::uint32_t first_clause = skip_forward(loop.tree(), outer_span(element).end);
    const Span clauses{first_clause, skip_backward(loop.tree(), whole.span().end - 1)};
    const bool is_plain = loop.body().child(0) == clause && !parameters_for(loop.target()).empty();
    const std::string items = is_plain ? text_as(loop.iterable(), Precedence::Lambda)
                                       : fmt::format("({} {})", as_group(variables), source.text(clauses));
    const std::string name = rewrite.fresh_name(loop, output_name(calls[0]), moved.text());
    const std::string rest = edited(source, outer_span(element), {{moved.span(), name}});
    const std::string body = edited(source, moved.span(), inner);
    const Span span{outer_span(element).begin, clauses.end};
    rewrite.refuse_if(!comments_in(loop.tree(), span).empty() || !source.text(clauses).starts_with("for") ||
                      std::string_view("])}").find(source.text().at(whole.span().end - 1)) == std::string_view::npos);
    return Edit{span, fmt::format("{} for {}, {} in batched(lambda {}: {}, {}, {})", rest,
                                  moved == element ? "_" : as_group(variables), name, fmt::join(variables, ", "),
                                  precedence_of(moved) < Precedence::Lambda ? "(" + body + ")" : body, items,
                                  models_of(ahead, true))};
}

std::optional<Edit> batch_one(Rewrite& rewrite, Node loop, Node work, const Edits& inner) {
    const Node owner = loop.enclosing(Kind::Class);
    if (!loop.is(Kind::Loop, Op::ForEach) || loop.has(Flag::Async) || owner) return std::nullopt;
    const bool is_statement = loop.statement() == loop;
    if (!is_statement && !loop.parent().is(Kind::Comprehension)) return std::nullopt;
    std::optional<Edit> edit =
        is_statement ? batch_statement(rewrite, loop, work, inner) : batch_comprehension(rewrite, loop, inner);
    return rewrite.is_refused() ? std::nullopt : edit;
}

std::optional<findings::Fix> finish(Rewrite& rewrite, Node loop, Edit edit) {
    std::string imported;
    for (const std::string_view word : {"SKIP", "STOP"}) {
        if (edit.text.find(fmt::format("return {}", word)) != std::string::npos) imported += fmt::format("{} ", word);
    }
    use_helper(rewrite, loop, "gpu_batching", imported + "batched");
    return rewrite.edit(Edits{std::move(edit)}).goes_last().finish();
}

bool is_batched(const Facts& facts, Node call) {
    return call.is(Kind::Call) && facts.api_name(call) == "gpu_batching.batched";
}

/// The first clause of a comprehension stands for all of them.
Node whole_of(Node loop) {
    return loop && loop.statement() != loop ? loop.enclosing(Kind::Comprehension).child(0) : loop;
}

}  // namespace

std::optional<findings::Fix> batch_items(const Facts& facts, Node work, const std::vector<ItemLevel>& levels) {
    const Rewrite blank(facts, work, "Run the items' model calls in batches");
    Rewrite best = blank;
    Edits edits;
    Node batched;
    bool is_short = false;
    for (const ItemLevel& level : facts.is_python() ? levels : std::vector<ItemLevel>()) {
        const Node loop = whole_of(level.loop);
        // A short loop adds little to the one around it, and is then left as it is.
        const bool nests = batched && !is_short;
        Rewrite attempt = nests ? best : blank;
        std::optional<Edit> edit =
            loop == batched ? std::nullopt : batch_one(attempt, loop, work, nests ? edits : Edits());
        if (!edit) continue;
        best = std::move(attempt);
        edits = {std::move(*edit)};
        batched = loop;
        is_short = level.is_short;
        if (nests || level.is_long) break;
    }
    return batched ? finish(best, batched, std::move(edits[0])) : std::nullopt;
}

bool runs_batched(const Facts& facts, Node call) {
    return flow::program_imports(facts, "gpu_batching") &&
           flow::Execution(facts, {call}, flow::Mode::May).any(is_batched);
}

bool is_run_by_batched(const Facts& facts, Node node) {
    return std::ranges::any_of(facts.named(ir::Symbol("batched")), [&](Node name) {
        return is_batched(facts, name.parent()) &&
               flow::Execution(facts, {name.parent()}, flow::Mode::May).contains(node);
    });
}

}  // namespace gpucheck::fixers
