#include "fixers/networks/fused_attention.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "analyzer/facts/control.h"
#include "analyzer/facts/spelled.h"
#include "analyzer/flow/operations.h"
#include "analyzer/flow/passes.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/library/words.h"
#include "fixers/edit/edit.h"
#include "fixers/edit/layout.h"
#include "fixers/networks/triangles.h"
#include "fixers/safety/autograd.h"
#include "fixers/safety/devices.h"
#include "fixers/safety/motion.h"

namespace gpucheck::fixers {
namespace {

using facts::Facts;
using ir::Kind;
using ir::Node;
using ir::Op;

struct Factors {
    Node left;
    Node right;
};

Factors factors_of(const Facts& facts, Node product) {
    if (product.is(Kind::Binary, Op::MatMul)) return {product.left(), product.right()};
    const bool multiplies = product.is(Kind::Call) && library::lists("matmul bmm", product.callee().name().str());
    return multiplies ? Factors{facts.operand(product, 0), facts.operand(product, 1)} : Factors();
}

/// The keys, given their transpose.
std::string keys_of(Node transposed, bool is_rank_three) {
    if (transposed.is(Kind::Member) && transposed.name() == "mT")
        return text_as(transposed.object(), Precedence::Lambda);
    const auto first = transposed.positional(0).integer();
    const auto second = transposed.positional(1).integer();
    const std::int64_t sum = first && second ? *first + *second : 0;
    if (transposed.callee().name() == "transpose" && (sum == -3 || sum == (is_rank_three ? 3 : 5)) &&
        std::abs(*first - *second) == 1)
        return text_as(transposed.callee().object(), Precedence::Lambda);
    return text_as(transposed, Precedence::Postfix) + ".transpose(-2, -1)";
}

bool is_minus_infinity(Node fill) {
    const std::string_view text = fill.text();
    return (text.find('-') != std::string_view::npos && text.find("inf") != std::string_view::npos) ||
           text.ends_with(".min") || (text.starts_with("-1e") && !text.starts_with("-1e-") && text != "-1e1");
}

/// The parameters that a value is computed from within its function, and the joins and stored tensors on the way.
std::vector<Node> inputs_of(const Facts& facts, Node value) {
    std::vector<Node> inputs;
    std::vector<Node> seen;
    for (std::vector<Node> worklist{value}; !worklist.empty();) {
        const Node code = worklist.back();
        worklist.pop_back();
        for (const Node node : code.subtree()) {
            const bool lengthens = facts.is(node, facts::Tag::Join) && facts.argument(node, "dim").integer() != -1;
            const bool is_stored = node.is(Kind::Member) && facts.api(node) == nullptr && facts.value(node).is_tensor();
            if (lengthens || is_stored) inputs.push_back(node);
            for (const Node definition : facts.definitions(node)) {
                if (std::ranges::count(seen, definition) > 0 || facts::is_receiver(definition)) continue;
                seen.push_back(definition);
                (definition.is(Kind::Parameter) ? inputs : worklist)
                    .push_back(definition.is(Kind::Parameter) ? definition : flow::binder_of(definition).value());
            }
        }
    }
    return inputs;
}

/// With keys from a cache, a mask that is cut to one query spreads over them all, and `is_causal` would hide them.
bool may_have_earlier_keys(const Facts& facts, Node scores) {
    const Factors factors = factors_of(facts, scores);
    const std::vector<Node> of_queries = inputs_of(facts, factors.left);
    std::vector<Node> others = inputs_of(facts, factors.right);
    const std::size_t count = others.size();
    std::erase_if(others, [&](Node input) {
        return std::ranges::any_of(of_queries, [&](Node other) { return ir::same_code(input, other); });
    });
    return !others.empty() && (count > 1 || !others[0].is(Kind::Parameter));
}

/// Follows the scores forwards, one operation at a time, and notes the fused call's arguments.
class Chain {
public:
    Chain(Rewrite& rewrite, Node scores, Node softmax, std::string torch)
        : rewrite_(&rewrite), facts_(&rewrite.facts()), scores_(scores), softmax_(softmax), torch_(std::move(torch)) {}

    /// The product with the values. Absent if a step has no place in the fused call.
    Node follow() {
        for (Node at = scores_; at;) {
            const Node user = flow::consumer_of(at);
            if (normalised_ && factors_of(*facts_, user).left == at) return guard_ || has_stray_reads() ? Node() : user;
            if (user.is(Kind::Assign, Op::None) || user.is(Kind::Block)) {
                at = next_read(user.is(Kind::Block) ? at : user);
            } else if (!take(at, user)) {
                break;
            } else {
                at = user.is(Kind::Assign) ? next_read(user) : user;
            }
        }
        return {};
    }

    std::vector<std::string> options() const {
        std::vector<std::string> all;
        if (!mask_.empty()) all.push_back(mask_);
        if (!dropout_.empty()) {
            all.push_back("dropout_p=" + dropout_);
            rewrite_->approximate("dropout draws other random numbers");
        }
        all.push_back("scale=" + scale_);
        return all;
    }
    const std::vector<Node>& replaced() const { return replaced_; }
    /// Whether only steps that go lie between an operand and the fused call, and it reads none of their results.
    bool is_all_between(Node operand, Node output) const {
        const Node block = output.statement().parent();
        const auto stays = [&](Node statement) {
            return flow::statement_in(block, operand).precedes(statement) && statement.precedes(output) &&
                   std::ranges::count(replaced_, statement) == 0;
        };
        const auto is_result = [&](Node name) { return !flow::mentions_of(name, operand).empty(); };
        return block.contains(operand) && std::ranges::none_of(block.children(), stays) &&
               std::ranges::none_of(assigned_, is_result);
    }
    /// The expressions that move to the fused call.
    const std::vector<Node>& moved() const { return moved_; }

private:
    /// The first read of the variable that a statement leaves the scores in.
    Node next_read(Node statement) {
        const Node name = statement.is(Kind::Assign) ? statement.target() : reads_.empty() ? Node() : reads_.back();
        const bool in_place = statement.is(Kind::Assign) || statement.callee().name().str().ends_with('_');
        if (!name.is(Kind::Name) || statement.statement() != statement || !in_place ||
            (guard_ && !ir::same_code(name, reads_.back())))
            return {};
        if (statement.is(Kind::Assign)) assigned_.push_back(name);
        if (guard_) statement = guard_;
        replaced_.push_back(statement);
        for (const Node later : statement.parent().children()) {
            if (!statement.precedes(later)) continue;
            for (const Node read : flow::mentions_of(name, later)) {
                if (facts::is_target(read) && read.parent().op() == Op::None) continue;
                const bool is_guarded = later.is(Kind::If) && !later.otherwise() &&
                                        later.body().children().size() == 1 &&
                                        read.statement().parent() == later.body();
                guard_ = is_guarded ? later : Node();
                reads_.push_back(read);
                return is_guarded || read.statement() == later ? read : Node();
            }
        }
        return {};
    }

    bool has_stray_reads() const {
        const auto is_followed = [&](Node use) { return std::ranges::find(reads_, use) != reads_.end(); };
        return !std::ranges::all_of(assigned_,
                                    [&](Node name) { return std::ranges::all_of(facts_->uses(name), is_followed); });
    }

    bool take(Node at, Node user) {
        if (user == softmax_) {
            const Node axis = user.keyword("dim") ? user.keyword("dim") : facts_->operand(user, 1);
            normalised_ = true;
            return axis.integer() == -1 && !guard_;
        }
        if (normalised_) return take_dropout(user);
        if (user.is(Kind::Call) && user.callee().name().str().starts_with("masked_fill"))
            return facts_->operand(user, 0) == at && is_minus_infinity(facts_->operand(user, 2)) &&
                   take_mask(facts_->operand(user, 1), facts_->operand(user, 2));
        if (!user.is(Kind::Binary) && !user.is(Kind::Assign))
            return user.callee().name() == "float" && user.arguments().empty();
        const Node other = user.child(0) == at ? user.child(1) : user.child(0);
        if (user.op() == Op::Add) {
            // The fused call takes a Boolean tensor for a mask, and wants any other in the dtype of the queries.
            const Node queries = factors_of(*facts_, scores_).left;

            const std::string cast = fmt::format(".to({}.dtype)", text_as(queries, Precedence::Postfix));
            return !flow::is_number(*facts_, other) && set_mask(text_as(other, Precedence::Postfix) + cast, other);
        }
        const bool scales = user.op() == Op::Multiply || (user.op() == Op::Divide && user.child(0) == at);
        if (!scales || guard_ || scale_ != "1.0" || has_bias_ || facts_->value(other).is_tensor()) return false;
        moved_.push_back(other);
        needs_number(*rewrite_, other);
        scale_ =
            user.op() == Op::Divide ? "1 / " + text_as(other, Precedence::Unary) : text_as(other, Precedence::Lambda);
        return true;
    }

    /// The fused call's mask is true where attention is allowed.
    bool take_mask(Node hidden, Node fill) {
        const bool tests_zero = hidden.is(Kind::Binary, Op::Equal) && (hidden.right().name() == "0");
        const Node allowed = tests_zero ? hidden.left() : hidden.is(Kind::Unary, Op::Invert) ? hidden.value() : Node();
        const bool is_triangle = triangle_of(*facts_, hidden) == Triangle::Upper;
        if (is_triangle && mask_.empty() && !may_have_earlier_keys(*facts_, scores_)) {
            const std::vector<Node> definitions = facts_->definitions(allowed ? allowed : hidden);
            if (definitions.size() == 1 && facts_->uses(definitions[0]).size() == 1 &&
                definitions[0].parent() == definitions[0].statement())
                replaced_.push_back(definitions[0].statement());
            if (guard_) moved_.push_back(guard_.condition());
            mask_ = guard_ ? fmt::format("is_causal=bool({})", guard_.condition().text()) : "is_causal=True";
            return true;
        }
        // Such a row was NaN with an infinite fill, and even with a finite one. It becomes zeros.
        const bool was_nan = fill.text().find("inf") != std::string_view::npos && !fill.text().ends_with(".min");
        rewrite_->assume_unless(is_triangle || (was_nan && !facts::program_spells(*facts_, "isnan nan_to_num")),
                                "no row is wholly masked");
        const std::string text = tests_zero ? text_as(allowed, Precedence::BitOr) + " != 0"
                                 : allowed  ? text_as(allowed, Precedence::Or)
                                            : "~" + text_as(hidden, Precedence::Unary);
        const bool taken = set_mask(text, hidden);
        has_bias_ = false;
        return taken;
    }

    bool set_mask(const std::string& text, Node source) {
        if (!mask_.empty()) return false;
        has_bias_ = true;
        moved_.push_back(source);
        // The fused call takes no vector.
        const bool is_matrix = facts_->value(source).rank >= 2 || std::ranges::any_of(source.subtree(), [](Node part) {
                                   return part.indices().size() >= 2 && part.indices()[0].is(Kind::Slice) &&
                                          part.indices()[1].is(Kind::Slice);
                               });
        mask_ = "attn_mask=" + guarded(is_matrix ? text : fmt::format("{}.atleast_2d({})", torch_, text), "None");
        return true;
    }

    bool take_dropout(Node call) {
        const std::string_view name = call.callee().name().str();
        if (name == "type_as" || name == "to" || name == "contiguous") return !guard_;
        if (!facts_->is(call, facts::Tag::Dropout) || !dropout_.empty()) return false;
        if (!facts_->api_name(call).starts_with("torch.nn.functional")) {
            dropout_ = fmt::format("{0}.p if {1}{0}.training else 0.0", call.callee().text(),
                                   guard_ ? text_as(guard_.condition(), Precedence::And) + " and " : "");
            return true;
        }
        const Node rate = call.argument(1, "p");
        const Node training = call.argument(2, "training");
        dropout_ = rate ? text_as(rate, Precedence::Or) : "0.5";
        if (training) dropout_ += fmt::format(" if {} else 0.0", text_as(training, Precedence::Or));
        return name == "dropout" && !guard_;
    }

    std::string guarded(const std::string& text, std::string_view otherwise) {
        if (!guard_) return text;
        moved_.push_back(guard_.condition());
        if (otherwise == "None" && guard_.condition().text() == text + " is not None") return text;
        return fmt::format("{} if {} else {}", text, text_as(guard_.condition(), Precedence::Or), otherwise);
    }

    Rewrite* rewrite_;
    const Facts* facts_;
    Node scores_;
    Node softmax_;
    std::string torch_;
    Node guard_;  ///< The `if` that holds the current step.
    bool normalised_ = false;
    bool has_bias_ = false;
    std::string scale_ = "1.0";
    std::string mask_;
    std::string dropout_;
    std::vector<Node> replaced_;
    std::vector<Node> moved_;
    std::vector<Node> assigned_;
    std::vector<Node> reads_;
};

/// The fused kernels may lay their result out in another order, on which `view` raises.
bool is_viewed(const Facts& facts, Node output) {
    const auto views = [](Node node) { return flow::consumer_of(node).callee().name() == "view"; };
    return views(output) ||
           (output.parent().is(Kind::Assign) && std::ranges::any_of(facts.uses(output.parent().target()), views));
}

/// Removes a statement, and a blank line below it.
Change remove_with_gap(Node statement) {
    const ir::Source& source = *statement.tree().source;
    const std::uint32_t next = source.line_of(statement.span().end) + 1;
    const bool has_gap = next <= source.line_count() && source.line(next).size() == 0;
    return combine({remove_statement(statement), has_gap ? Edits{{source.full_line(next), ""}} : Edits()});
}

}  // namespace

std::optional<findings::Fix> fuse_attention(const Facts& facts, Node scores, Node softmax) {
    const Factors first = factors_of(facts, scores);
    const auto functional = facts.is_python() ? spell_module(softmax, "torch.nn.functional") : std::nullopt;
    // `scale=` came with PyTorch 2.1.
    const auto torch = facts.is_python() ? spell_module(softmax, "torch") : std::nullopt;
    if (!first.right || !functional || !torch || facts.settings().may_lack({2, 1})) return std::nullopt;
    Rewrite rewrite(facts, softmax, "Use `scaled_dot_product_attention`");
    Chain chain(rewrite, scores, softmax, torch->text);
    const Node output = chain.follow();
    std::vector<Node> moved = chain.moved();
    moved.insert(moved.end(), {first.left, first.right});
    if (!output) return std::nullopt;
    for (const Node part : moved) {
        if (!chain.is_all_between(part, output)) is_evaluated_at(rewrite, part, output.statement());
    }
    uses_fused_kernel(rewrite);
    std::vector<std::string> arguments = chain.options();
    arguments.insert(arguments.begin(), fmt::format("{}, {}, {}", text_as(first.left, Precedence::Lambda),
                                                    keys_of(first.right, scores.callee().name() == "bmm"),
                                                    text_as(factors_of(facts, output).right, Precedence::Lambda)));
    const std::string call = fmt::format("{}.scaled_dot_product_attention({}){}", functional->text,
                                         fmt::join(arguments, ", "), is_viewed(facts, output) ? ".contiguous()" : "");
    if (!comments_in(facts.tree(), outer_span(output)).empty()) return std::nullopt;
    std::vector<Change> changes{functional->import,
                                call.find(".atleast_2d(") == std::string::npos ? Edits() : torch->import,
                                Edits{{outer_span(output), call}}};
    for (const Node statement : chain.replaced()) changes.push_back(remove_with_gap(statement));
    return rewrite.keeps_to_torchscript().edit(changes).finish();
}

}  // namespace gpucheck::fixers
