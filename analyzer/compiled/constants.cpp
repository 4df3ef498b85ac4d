#include "analyzer/compiled/constants.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "analyzer/library/words.h"

namespace gpucheck::compiled {
namespace {

using facts::Effect;
using facts::TermKind;
using facts::Trait;
using facts::ValueKind;
using ir::Op;

/// `None`, a number, a string, or an object of which only its presence is known.
struct Constant {
    ValueKind kind = ValueKind::Nothing;
    double number = 0;
    ir::Symbol text;

    friend bool operator==(const Constant&, const Constant&) = default;
};
using Known = std::optional<Constant>;

Constant of_number(double number) { return {.kind = ValueKind::Number, .number = number}; }
Known of_truth(std::optional<bool> truth) { return truth ? Known(of_number(*truth ? 1 : 0)) : std::nullopt; }
Constant parsed(ir::Symbol text) { return of_number(std::strtod(std::string(text.str()).c_str(), nullptr)); }

std::optional<bool> truth(const Known& known) {
    if (!known || known->kind == ValueKind::Object) return std::nullopt;
    return known->number != 0 || static_cast<bool>(known->text);
}

std::optional<bool> compare(Op op, const Constant& a, const Constant& b) {
    const bool has_object = a.kind == ValueKind::Object || b.kind == ValueKind::Object;
    if (has_object && a.kind != ValueKind::Nothing && b.kind != ValueKind::Nothing) return std::nullopt;
    if (op == Op::Equal || op == Op::Is) return a == b;
    if (op == Op::NotEqual || op == Op::IsNot) return a != b;
    if (a.kind != ValueKind::Number || b.kind != ValueKind::Number || !ir::is_comparison(op)) return std::nullopt;
    if (a.number == b.number) return op == Op::LessEqual || op == Op::GreaterEqual;
    return (a.number < b.number) == (op == Op::Less || op == Op::LessEqual);
}

class Evaluation {
public:
    explicit Evaluation(const Model& model)
        : model_(&model), linked_(model.linked), sources_(&model.linked->costs->sources) {}

    Known of(TermRef term) {
        if (!term || --budget_ < 0) return std::nullopt;
        const facts::Term& own = linked_->index[term];
        const facts::Value& value = linked_->value(term);
        if (own.kind == TermKind::Literal && own.op == Op::Null) return Constant();
        if (own.kind == TermKind::Literal && own.op == Op::String)
            return Constant{.kind = ValueKind::String, .text = own.name};
        if (own.kind == TermKind::Literal) return parsed(own.name);
        if (own.kind == TermKind::Unary && own.op == Op::Not) {
            const std::optional<bool> inner = truth(of(operand(term, 0)));
            return inner ? of_truth(!*inner) : std::nullopt;
        }
        if (own.kind == TermKind::Binary) return binary(term, own.op);
        if (value.kind >= ValueKind::Tensor && !value.has({Trait::Nullable, Trait::Uncertain, Trait::Assumed}))
            return Constant{.kind = ValueKind::Object};
        if (linked_->terms[term.index].api) return library_call(term);
        is_chosen = is_chosen || sources_->is_option(term);
        if (sources_->is_option(term) && value.is(ValueKind::Bool)) return of_number(static_cast<double>(value.number));
        return common(sources_in_force(term));
    }

    bool is_chosen = false;  ///< A user may choose otherwise for one run.

private:
    TermRef operand(TermRef term, std::size_t position) const { return linked_->index.operand(term, position); }

    Known binary(TermRef term, Op op) {
        const Known left = of(operand(term, 0));
        if (op == Op::And || op == Op::Or) {
            const bool settling = op == Op::Or;
            if (truth(left) == settling) return left;
            const Known right = of(operand(term, 1));
            return truth(left) || truth(right) == settling ? right : std::nullopt;
        }
        const Known right = left ? of(operand(term, 1)) : std::nullopt;
        return left && right ? of_truth(compare(op, *left, *right)) : std::nullopt;
    }

    Known library_call(TermRef term) {
        const facts::TermFacts& call = linked_->terms[term.index];
        const std::string_view api = call.api.str();
        if (library::lists(library::true_while_tracing, api)) return of_number(1);
        if (library::lists(library::false_while_tracing, api)) return of_number(0);
        if (api == "Module.training") return of_truth(is_training(linked_->program(linked_->index.unit(term))));
        if (call.effects.has(Effect::GetEnvironment)) {
            is_chosen = true;
            return sources_->operand(term, 1) ? of(sources_->operand(term, 1)) : Constant();
        }
        if (api == "bool") return of_truth(truth(of(sources_->operand(term, 0))));
        if (api != "int") return std::nullopt;
        const Known given = of(sources_->operand(term, 0));
        return given && given->kind == ValueKind::String ? parsed(given->text) : Known();
    }

    /// A module starts in training mode.
    static std::optional<bool> is_training(const facts::Program& program) {
        const bool trains = program.effects.has({Effect::TrainMode, Effect::Backward, Effect::ManagesPrecision});
        if (program.effects.has(Effect::EvalMode)) return trains ? std::nullopt : std::optional(false);
        return program.effects.has(Effect::Backward) ? std::optional(true) : std::nullopt;
    }

    /// A field's default does not count where every instance is given another value.
    std::vector<TermRef> sources_in_force(TermRef term) const {
        std::vector<TermRef> all = model_->sources_of(term);
        const facts::ClassRef type = linked_->value(operand(term, 0)).instance_of();
        if (linked_->index[term].kind != TermKind::Attribute || !type) return all;
        const auto is_passed = [&](TermRef source) {
            return source && linked_->index[source].kind == TermKind::Keyword;
        };
        const auto built = model_->built.find(type.index);
        if (built == model_->built.end() || std::ranges::count_if(all, is_passed) != built->second) return all;
        for (const facts::Field& field : linked_->index[type].fields)
            std::erase(all, linked_->index.unit(type).ref(field.value));
        return all;
    }

    Known common(const std::vector<TermRef>& terms) {
        Known found;
        for (const TermRef term : terms) {
            const Known one = of(term);
            if (!one || (found && one != found)) return std::nullopt;
            found = one;
        }
        return found;
    }

    const Model* model_;
    const Linked* linked_;
    const cost::Sources* sources_;
    int budget_ = 100;
};

}  // namespace

std::optional<bool> truth_of(const Model& model, TermRef term) { return truth(Evaluation(model).of(term)); }

std::optional<bool> fixed_truth_of(const Model& model, TermRef term) {
    Evaluation evaluation(model);
    const std::optional<bool> found = truth(evaluation.of(term));
    return evaluation.is_chosen ? std::nullopt : found;
}

}  // namespace gpucheck::compiled
