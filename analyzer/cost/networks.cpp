#include "analyzer/cost/networks.h"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "analyzer/library/words.h"
#include "analyzer/link/linked.h"

namespace gpucheck::facts {
namespace {

bool is_recurrent_layer(std::string_view api) {
    return library::lists("LSTM GRU RNN LSTMCell GRUCell RNNCell", api.substr(api.rfind('.') + 1));
}

constexpr std::int64_t unknown = INT64_MAX;
constexpr std::size_t max_functions = 400;

/// The largest that a size is given anywhere.
std::optional<std::int64_t> greatest(const Linked& linked, TermRef term, unsigned depth = 0) {
    const Value& size = linked.value(term);
    if (size.is(ValueKind::Number) && size.number > 0 && (!size.has(Trait::Uncertain) || size.integer(true)))
        return std::min<std::int64_t>(size.number, INT32_MAX);
    if (!term || depth > 4) return std::nullopt;
    const Term& own = linked.index[term];
    const auto operand = [&](std::size_t at) { return greatest(linked, linked.index.operand(term, at), depth + 1); };
    if (own.kind == TermKind::Bind || own.kind == TermKind::Keyword) return operand(0);
    if (own.kind != TermKind::Binary || own.op != ir::Op::Multiply) return std::nullopt;
    const auto left = operand(0);
    const auto right = operand(1);
    return left && right ? std::optional(std::min<std::int64_t>(*left * *right, INT32_MAX)) : std::nullopt;
}

/// Goes through the functions that a step calls, and the constructors of the modules that they belong to.
class Survey {
public:
    explicit Survey(const Linked& linked) : linked_(&linked) {}

    void visit_from(FunctionRef start, ir::Span part) {
        visit(start, part);
        while (!waiting_.empty()) {
            const FunctionRef function = waiting_.back();
            waiting_.pop_back();
            visit(function, {0, UINT32_MAX});
        }
    }

    Network network;
    bool is_complete = true;
    std::set<ClassRef> classes;
    bool casts = false;
    bool holds_pretrained = false;

private:
    void add(FunctionRef function) {
        is_complete = is_complete && seen_.size() < max_functions;
        if (function && seen_.size() < max_functions && seen_.insert(function).second) waiting_.push_back(function);
    }

    void visit(FunctionRef ref, ir::Span part) {
        const Unit& unit = linked_->index.unit(ref);
        const Function& function = linked_->index[ref];
        const ClassRef owner = linked_->classes.owner(ref);
        const bool is_method = owner && linked_->classes.instance(owner).is(ValueKind::Module);
        if (is_method) classes.insert(owner);
        if (is_method) add(linked_->classes.method(owner, ir::Symbol("__init__")));
        int derivatives = 0;
        for (TermId id = function.begin; id < function.end; ++id.index) {
            if (!part.contains(unit.term(id).span)) continue;
            const TermRef term = unit.ref(id);
            const TermFacts& facts = linked_->terms[term.index];
            for (const FunctionRef target : linked_->targets_of(term)) add(target);
            network.largest_layer = std::max(network.largest_layer, weights_made_by(*linked_, term));
            network.is_plain = network.is_plain && !makes_heavy_layer(*linked_, term);
            holds_pretrained = holds_pretrained || facts.value.has(Trait::Transformer);
            casts = casts || is_cast_model(facts.value);
            derivatives += static_cast<int>(facts.api == "torch.autograd.grad");
            if (facts.api == "torch.complex" && is_method) network.needs_float32 = true;
            if (facts.effects.has(Effect::RunsModel) && linked_->targets_of(term).empty())
                is_complete = is_complete && is_method && is_own_layer(term);
        }
        if (derivatives > 1) network.needs_float32 = true;
    }

    /// `self.layers(x)`, where that is one of PyTorch's own layers or containers.
    bool is_own_layer(TermRef call) const {
        const Value& object = linked_->value(linked_->index.operand(call, 0));
        const SlotId held = object.instance_of() ? linked_->slots.find(SlotKind::Attribute, object.definition,
                                                                       linked_->index[call].name.number())
                                                 : SlotId();
        const Value& layer = held ? linked_->slots[held].value : object;
        return !layer.has(Trait::Uncertain) && layer.text.str().starts_with("torch.nn.") &&
               layer.text != "torch.nn.Module";
    }

    const Linked* linked_;
    std::set<FunctionRef> seen_;
    std::vector<FunctionRef> waiting_;
};

}  // namespace

bool runs_with_training(const Linked& linked, FunctionRef start) {
    std::set<FunctionRef> seen{start};
    for (std::vector waiting{start}; !waiting.empty();) {
        const FunctionRef function = waiting.back();
        waiting.pop_back();
        if (linked.effects(function).has(Effect::Backward) || seen.size() > max_functions) return true;
        for (const TermRef call : linked.functions[function.index].callers) {
            const FunctionRef caller = linked.index.function_of(call);
            if (!linked.index.unit(caller).summary->is_test && seen.insert(caller).second) waiting.push_back(caller);
        }
    }
    return false;
}

std::int64_t weights_made_by(const Linked& linked, TermRef term) {
    const library::Api* const row = linked.value(term).is(ValueKind::Module) ? linked.api(term) : nullptr;
    if (row == nullptr || !row->tags.has({Tag::Layer, Tag::Pretrained})) return 0;
    const auto inputs = greatest(linked, linked.index.operand(term, 1));
    const auto outputs = greatest(linked, linked.index.operand(term, 2));
    // One unknown side is mostly the width of the data or the number of classes.
    const std::int64_t widest = std::max(inputs.value_or(0), outputs.value_or(0));
    if (row->tags.has(Tag::Pretrained) || widest == 0 || widest > INT32_MAX / 32) return unknown;
    // A recurrent or attention layer holds several square matrices, and its second argument may count heads.
    const std::string_view name = linked.terms[term.index].api.str();
    const bool is_recurrent = is_recurrent_layer(name);
    const std::int64_t fan_in = inputs.value_or(widest);
    const std::int64_t fan_out = outputs.value_or(widest);
    const std::int64_t width = is_recurrent ? fan_out : widest;
    if (!row->tags.has({Tag::Linear, Tag::Convolution})) return width * width * 8;
    // A convolution uses each weight at every position.
    if (!row->tags.has(Tag::Linear)) return fan_in * fan_out * (name.ends_with("3d") ? 1024 : 64);
    // A layer that reads flattened features is long, but too thin to fill the tensor cores.
    return std::min(fan_in, 16 * fan_out) * fan_out;
}

bool makes_heavy_layer(const Linked& linked, TermRef term) {
    const std::int64_t weights = weights_made_by(linked, term);
    if (weights == 0) return false;
    const bool is_plain =
        linked.api(term)->tags.has(Tag::Linear) || is_recurrent_layer(linked.terms[term.index].api.str());
    return !is_plain || (weights != unknown && weights > small_layer);
}

Network network_run_by(const Facts& facts, ir::Node node) {
    Survey survey(facts.linked());
    const ir::Node loop = node.enclosing(ir::Kind::Loop);
    survey.visit_from(facts.function(node), (loop ? loop : node.function_or_root()).span());
    if (!survey.is_complete || survey.network.largest_layer == 0) {
        survey.network.largest_layer = facts.program().largest_layer;
        survey.network.is_plain = !facts.program().has_heavy_layer;
    }
    return survey.network;
}

bool stays_float32(const Facts& facts, ir::Node call) {
    const Linked& linked = facts.linked();
    Survey survey(linked);
    for (const FunctionRef target : facts.targets(call)) survey.visit_from(target, {0, UINT32_MAX});
    if (survey.classes.empty() || survey.casts || survey.holds_pretrained) return false;
    const ir::UnitId home = linked.index.unit(facts.function(call)).id;
    for (const ir::UnitId id : linked.runs_with(home)) {
        const Unit& unit = linked.index.units[id.index];
        for (TermId at(0); at.index < unit.summary->terms.size(); ++at.index) {
            const Value& model = linked.value(unit.ref(at));
            if (!is_cast_model(model)) continue;
            const bool is_another = model.instance_of()
                                        ? !model.has(Trait::Uncertain) && !survey.classes.contains(model.instance_of())
                                        : model.has(Trait::Transformer);
            const FunctionRef caster = linked.index.function_of(unit.ref(at));
            if (!is_another && (id == home || !linked.index[caster].parent || runs_with_training(linked, caster)))
                return false;
        }
    }
    return true;
}

}  // namespace gpucheck::facts
