#include "analyzer/link/likeness.h"

#include <algorithm>
#include <vector>

#include "analyzer/facts/roles.h"

namespace gpucheck::facts {
namespace {

/// The term that computes a value, behind any names, casts and moves.
TermRef computation_of(const Linked& linked, TermRef term) {
    const auto passes_on = [&] {
        const library::Api* const row = linked.api(term);
        return linked.index[term].kind == TermKind::Bind || (row != nullptr && row->result == library::Result::Moved);
    };
    while (term && passes_on()) term = linked.index.operand(term, 0);
    return term;
}

/// `x` in `x.name(...)` or `torch.name(x, ...)`.
TermRef input_of(const Linked& linked, TermRef call, std::string_view name) {
    if (!call || linked.index[call].kind != TermKind::Method || linked.index[call].name != name) return {};
    const TermRef receiver = linked.index.operand(call, 0);
    return computation_of(linked, linked.value(receiver).is(ValueKind::Api) ? linked.index.operand(call, 1) : receiver);
}

bool is_softmax(const Linked& linked, TermRef result) {
    const library::Api* const row = linked.api(result);
    if (row != nullptr) return row->tags.has(Tag::Softmax);
    if (!result || linked.index[result].kind != TermKind::Binary || linked.index[result].op != ir::Op::Divide)
        return false;
    const TermRef powers = computation_of(linked, linked.index.operand(result, 0));
    const TermRef summed = input_of(linked, computation_of(linked, linked.index.operand(result, 1)), "sum");
    return input_of(linked, powers, "exp") && input_of(linked, powers, "exp") == input_of(linked, summed, "exp");
}

}  // namespace

Tags likeness_of(const Linked& linked, FunctionRef function) {
    constexpr std::uint32_t max_terms = 80;
    const SlotId slot = linked.slots.find(SlotKind::Result, function.index);
    const Function& own = linked.index[function];
    if (!slot || linked.slots[slot].writers.empty() || own.end.index - own.begin.index > max_terms ||
        linked.effects(function).has(Effect::RunsModel))
        return {};
    const auto returns_softmax = [&](const Slots::Writer& writer) {
        return is_softmax(linked, computation_of(linked, linked.index.operand(writer.term, 0)));
    };
    return std::ranges::all_of(linked.slots[slot].writers, returns_softmax) ? Tag::Softmax : Tags();
}

bool memoizes(const Linked& linked, TermRef decorator) {
    const Index& index = linked.index;
    const Value& applied = linked.value(decorator);
    FunctionRef outer = applied.is(ValueKind::Function) ? FunctionRef(applied.definition) : FunctionRef();
    if (!linked.targets_of(decorator).empty()) outer = linked.targets_of(decorator)[0];
    // One that cannot be seen is taken at its word.
    if (!outer) return linked.api(decorator) == nullptr && roles_of(index[decorator].name).has(Role::Cache);
    const Unit& unit = index.unit(outer);
    // The wrapper calls the function that it has captured.
    const auto is_result = [&](TermRef kept) {
        while (kept && index[kept].kind == TermKind::Bind) kept = index.operand(kept, 0);
        const TermRef callee = kept && index[kept].kind == TermKind::Call ? index.operand(kept, 0) : TermRef();
        return callee && index[callee].kind == TermKind::Variable && index[callee].detail != 0 &&
               index[callee].detail != FunctionId::none;
    };
    std::vector<FunctionRef> bodies{outer};
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (std::size_t at = 0; at < bodies.size(); ++at) {
        const Function& body = index[bodies[at]];
        for (TermId id = body.begin; id < body.end; ++id.index) {
            const Term& term = unit.term(id);
            const Value& value = linked.value(unit.ref(id));
            const library::Api* const row =
                value.is(ValueKind::Api) ? library::find(value.text) : linked.api(unit.ref(id));
            const bool keeps = term.kind == TermKind::Store || term.kind == TermKind::SetVariable ||
                               term.kind == TermKind::SetAttribute;
            if (row != nullptr && row->tags.has(Tag::Cached)) return true;
            if (keeps && at > 0 && is_result(unit.ref(unit.operands(term).back()))) return true;
            if (term.kind == TermKind::Function) bodies.push_back(unit.ref(FunctionId(term.detail)));
        }
    }
    return false;
}

}  // namespace gpucheck::facts
