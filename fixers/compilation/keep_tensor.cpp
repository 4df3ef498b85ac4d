#include "fixers/compilation/keep_tensor.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "analyzer/compiled/breaks.h"
#include "analyzer/facts/arguments.h"
#include "analyzer/facts/spelled.h"
#include "analyzer/flow/operations.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/library/words.h"
#include "fixers/safety/devices.h"
#include "fixers/safety/settings.h"

namespace gpucheck::fixers {
namespace {

using facts::Facts;
using facts::Value;
using facts::ValueKind;
using ir::Kind;
using ir::Node;
using ir::Op;

bool is_math(const Facts& facts, Node call) {
    return facts.api_name(call).starts_with("math.") && call.arguments().size() == 1 &&
           library::lists(library::math_in_torch, call.callee().name().str());
}

Change to_torch(Node call) {
    const std::optional<Spelling> torch = spell_module(call, "torch");
    if (!torch) return std::nullopt;
    return combine(
        {torch->import, replace(call.callee(), fmt::format("{}.{}", torch->text, call.callee().name().str()))});
}

/// Follows a number that has become a tensor until it meets other tensors.
class Uses {
public:
    explicit Uses(Rewrite& rewrite) : rewrite_(&rewrite), facts_(&rewrite.facts()) {}

    /// `is_sure` is false where the value may still be a Python number.
    bool accept(Node value, bool is_sure) {
        if (std::ranges::find(seen_, value) != seen_.end()) return true;
        seen_.push_back(value);
        const Node user = flow::consumer_of(value);
        if (const Node tester = compiled::tester_of(value)) return may_become_choice(tester);
        // Tensors of truth values are not numbers: `1 - flag` raises, and `flag + flag` is `or`.
        const bool computes = user.is(Kind::Unary) || (user.is(Kind::Binary) && user.op() != Op::Multiply);
        if (computes && facts_->value(value).is(ValueKind::Bool)) return false;
        switch (user.kind()) {
        case Kind::Unary: return user.op() == Op::Negate && accept(user, is_sure);
        case Kind::Binary: return meets(user, value, user.left() == value ? user.right() : user.left(), is_sure);
        case Kind::Conditional: return accept(user, /*is_sure=*/false);
        case Kind::Assign:
            if (user.op() != Op::None && user.value() == value && facts_->value(user).is_tensor()) return true;
            // `+=` would change in place a tensor that another name holds.
            return user.op() == Op::None && user.value() == value && accept_reads(user.target(), is_sure);
        case Kind::Collection: {
            // `low, high = x.min().item(), x.max().item()`
            const ir::Nodes targets = user.parent().target().children();
            const auto own =
                std::ranges::find_if(targets, [&](Node target) { return flow::given_to(target) == value; });
            return own != targets.end() && accept_reads(*own, is_sure);
        }
        case Kind::Call: return user.callee().object() != value && is_passed(user, value, is_sure);
        // A tensor with no axes is formatted as its number is, but not by `!r` or `=`.
        case Kind::Format:
            return user.text().find('!') == std::string_view::npos && user.text().find("=}") == std::string_view::npos;
        default: return false;
        }
    }

    bool accept_reads(Node target, bool is_sure) {
        return target.is(Kind::Name) && facts_->is_private(target) &&
               std::ranges::all_of(facts_->uses(target), [&](Node use) {
                   return accept(use, is_sure && facts_->definitions(use).size() == 1);
               });
    }

private:
    /// The test of a tensor is the next break to go.
    static bool may_become_choice(Node tester) {
        return !tester.is(Kind::Loop) && std::ranges::none_of(tester.subtree(), [](Node part) {
            return part.is(Kind::Loop) || part.is(Kind::Jump, Op::Break);
        });
    }

    bool meets(Node operation, Node value, Node other, bool is_sure) {
        const Op op = operation.op();
        const bool is_plain = (op >= Op::Add && op <= Op::Divide) || ir::is_comparison(op) ||
                              (op == Op::Power && (operation.left() == value || other.is(Kind::Literal, Op::Float)));
        const Value& with = facts_->value(other);
        if (!is_plain || operation.has(ir::Flag::Chained) || operation.parent().has(ir::Flag::Chained)) return false;
        if (compiled::is_plain_tensor(*facts_, other)) {
            rewrite_->assume_unless(with.rank != 0 || !may_use_autocast(*facts_), "a scalar may gain precision");
            if (facts::program_spells(*facts_, library::double_precision))
                rewrite_->approximate("a Python number may be rounded to float32");
            return !with.on_host() || facts_->program().cpu_only();
        }
        // A tensor of integers has no negative powers.
        if (op == Op::Power && !other.is(Kind::Literal) && !other.value().is(Kind::Literal, Op::Float)) return false;
        const bool may_be_narrow = facts::program_spells(*facts_, "half float16 uint8 int8 int16 byte short") ||
                                   (may_use_autocast(*facts_) && !facts::program_spells(*facts_, "bfloat16"));
        rewrite_->assume_unless(
            !may_be_narrow || (ir::is_comparison(op) && with.is(ValueKind::Number) && other.integer() == 0),
            "the numbers fit the dtype of the tensor");
        if (op == Op::Divide && operation.right() == value)
            drops_check(*rewrite_, operation, "a division by zero gives an infinity and no error");
        rewrite_->assume_unless(with.is(ValueKind::Number), fmt::format("`{}` is a number or a tensor", other.text()));
        return (with.is(ValueKind::Number) || with.is(ValueKind::Unknown) || with.is_tensor()) &&
               accept(operation, is_sure);
    }

    bool is_passed(Node call, Node value, bool is_sure) {
        const std::string_view api = facts_->api_name(call);
        if (api == "abs") return accept(call, is_sure);
        if (api == "max" || api == "min") return call.arguments().size() == 2 && accept(call, /*is_sure=*/false);
        if (is_math(*facts_, call)) {
            drops_check(*rewrite_, call, "a value outside a function's domain gives NaN and no error");
            rewrite_->edit(to_torch(call));
            return is_sure && accept(call, is_sure);
        }
        if (facts_->does(call, facts::Effect::Output) && !compiled::trace_of(*facts_, call)) {
            rewrite_->assume("uncompiled calls may show the value as a tensor");
            return true;
        }
        const std::string_view name = call.callee().name().str();
        if (facts_->api(call) == nullptr || !facts_->value(call).is_tensor() ||
            !library::lists(library::take_tensor_for_number, name) || value.parent().name() == library::number_keyword)
            return false;
        // Bounds are both numbers or both tensors.
        const auto is_alike = [&](Node argument) {
            const Node bound = facts::passed_value(argument);
            const Node stem = value.is(Kind::Unary) ? value.value() : value;
            return bound == facts_->operand(call, 0) ||
                   ir::same_code(bound.is(Kind::Unary) ? bound.value() : bound, stem);
        };
        return !name.starts_with("cl") || std::ranges::all_of(call.arguments(), is_alike);
    }

    Rewrite* rewrite_;
    const Facts* facts_;
    std::vector<Node> seen_;
};

}  // namespace

void becomes_tensor(Rewrite& rewrite, Node number) {
    rewrite.refuse_if(!Uses(rewrite).accept(number, /*is_sure=*/true));
}

void reads_become_tensors(Rewrite& rewrite, Node target) {
    rewrite.refuse_if(!Uses(rewrite).accept_reads(target, /*is_sure=*/true));
}

std::optional<findings::Fix> keep_tensor(const Facts& facts, Node read) {
    const Node inner = is_math(facts, read) ? read.positional(0) : Node();
    const Node tensor = inner ? inner : compiled::tensor_read_by(facts, read);
    const Value& value = facts.value(tensor);
    const std::string_view api = facts.api_name(read);
    if (!tensor || api == "bool" || (value.may_be_mask() && api != "float" && api != "int")) return std::nullopt;
    std::string text = text_as(tensor, Precedence::Postfix);
    if (!library::is_integral(value.dtype) && api != "int") text += ".detach()";
    if (value.rank != 0) text += ".squeeze()";
    // A number is a copy: it stays as it is when the tensor is written.
    const bool is_fresh = tensor.is(Kind::Binary) || tensor.is(Kind::Unary) || flow::gives_new_memory(facts, tensor);
    if (!is_fresh && !inner) text += ".clone()";
    if (api == "int" && value.dtype != facts::DType::Int64) text += ".long()";
    const bool is_float =
        library::is_floating(value.dtype) ? !library::is_half(value.dtype) : value.has(facts::Trait::Grad);
    if (api == "float" && !is_float) text += ".float()";
    Rewrite rewrite(facts, read, "Keep the value a tensor");
    if (inner) {
        drops_check(rewrite, read, "a value outside a function's domain gives NaN and no error");
        text += fmt::format(".{}()", read.callee().name().str());
    }
    becomes_tensor(rewrite, read);
    return rewrite.edit(replace(read, text, Precedence::Postfix)).finish();
}

std::optional<std::string> edited_text(Node node, const std::vector<Change>& changes) {
    const Change edits = combine(changes);
    if (!edits) return std::nullopt;
    std::string text;
    std::uint32_t at = node.span().begin;
    for (const Edit& edit : *edits) {
        if (!node.span().contains(edit.span)) return std::nullopt;
        text.append(node.tree().source->text({at, edit.span.begin})).append(edit.text);
        at = edit.span.end;
    }
    return text.append(node.tree().source->text({at, node.span().end}));
}

}  // namespace gpucheck::fixers
