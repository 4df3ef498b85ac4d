#include "analyzer/facts/selections.h"

#include <unordered_set>
#include <vector>

#include "analyzer/facts/link/linked.h"

namespace gpucheck::facts {
namespace {

constexpr std::size_t max_terms = 400;

bool selects(const TermFacts& term) {
    return term.effects.has(Effect::ReadBack) && !term.effects.has({Effect::Upload, Effect::RunsModel}) &&
           term.value.is_tensor() && term.value.on_device();
}

bool selects_in_numpy(const Linked& linked, TermRef term) {
    const ir::Symbol api = linked.terms[term.index].api;
    return api == "numpy.nonzero" || api == "numpy.unique" || (api == "numpy.where" && linked.index[term].count == 2);
}

void add_results(const Linked& linked, FunctionRef function, std::vector<TermRef>& into) {
    const SlotId result = linked.slots.find(SlotKind::Result, function.index);
    if (!result) return;
    for (const Slots::Writer& writer : linked.slots[result].writers) into.push_back(writer.term);
}

/// The terms that a term may take its size from.
void add_sources(const Linked& linked, TermRef ref, std::vector<TermRef>& into) {
    const Term& term = linked.index[ref];
    const Value& value = linked.value(ref);
    const bool is_plain = value.kind > ValueKind::Nothing && value.kind < ValueKind::Tensor;
    const library::Api* const row = linked.api(ref);
    if (is_plain || value.rank == 0 || (row != nullptr && row->tags.has({Tag::Reduce, Tag::Loss}))) return;
    if (!linked.targets_of(ref).empty()) {
        for (const FunctionRef target : linked.targets_of(ref)) add_results(linked, target, into);
        return;
    }
    // A tensor keeps its size when part of it is overwritten, and a list takes on what is appended.
    const bool keeps_size = (term.kind == TermKind::Store || term.kind == TermKind::Update ||
                             (row != nullptr && row->tags.has(Tag::InPlace))) &&
                            !value.is_container();
    const Unit& unit = linked.index.unit(ref);
    for (const TermId operand : unit.operands(term)) {
        into.push_back(unit.ref(operand));
        if (keeps_size) break;
    }
}

}  // namespace

bool is_selection(const Facts& facts, ir::Node node) {
    return facts.does(node, Effect::ReadBack) && selects(facts.linked().terms[facts.term(node).index]);
}

bool is_sized_by_data(const Facts& facts, ir::Node node) {
    const Linked& linked = facts.linked();
    std::vector<TermRef> waiting{facts.term(node)};
    std::unordered_set<std::uint32_t> seen;
    for (std::size_t at = 0; at < waiting.size() && seen.size() < max_terms; ++at) {
        const TermRef term = waiting[at];
        if (!term || !seen.insert(term.index).second) continue;
        if (selects(linked.terms[term.index]) || selects_in_numpy(linked, term)) return true;
        add_sources(linked, term, waiting);
    }
    return false;
}

}  // namespace gpucheck::facts
