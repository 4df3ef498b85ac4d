// Attributes, and the project's own classes.

#include <algorithm>

#include "analyzer/facts/roles.h"
#include "analyzer/hints/naming.h"
#include "analyzer/library/words.h"
#include "analyzer/link/values/evaluator.h"

namespace gpucheck::facts {

const SpecialNames& special() {
    static const SpecialNames names;
    return names;
}

Value Evaluator::instance_attribute(const Value& object, ir::Symbol name) {
    const std::vector<ClassRef> holders = linked_.classes.holders(object, name);
    // `self.step = torch.compile(self.step)` wraps the method, which still runs.
    const FunctionRef wrapped = holders.empty() ? FunctionRef() : linked_.classes.method(holders[0], name);
    if (wrapped && unit_.is_python() && !linked_.index[wrapped].is_property && object.instance_of())
        return store_.join(peek(SlotKind::Attribute, holders[0].index, name.number()),
                           {.kind = ValueKind::Function, .traits = Trait::Bound, .definition = wrapped.index});
    if (!holders.empty())
        return join_over(holders,
                         [&](ClassRef holder) { return read(SlotKind::Attribute, holder.index, name.number()); });
    const std::vector<FunctionRef> methods = linked_.classes.dispatch(object, name);
    if (methods.empty()) {
        // What the library gives every instance needs no waiting.
        return Classes::library_member(object, name) != nullptr
                   ? peek(SlotKind::Attribute, object.definition, name.number())
                   : read(SlotKind::Attribute, object.definition, name.number());
    }
    return join_over(methods, [&](FunctionRef method) {
        if (linked_.index[method].is_property) return result_or_unset(method, object, {});
        return Value{.kind = ValueKind::Function,
                     .traits = object.is(ValueKind::Class) ? Traits() : Trait::Bound,
                     .definition = method.index};
    });
}

Value Evaluator::attribute(TermId object_term, const Value& object, ir::Symbol name) {
    if (object.choices != 0)
        return each_choice(object, [&](const Value& one) { return attribute(object_term, one, name); });
    if (object.is(ValueKind::Namespace) || object.is(ValueKind::Api)) return global(linked_.names.member(object, name));
    if (object.is(ValueKind::Settings)) return option(object, name);
    if (object.instance_of() || object.is(ValueKind::Class)) {
        const Value own = instance_attribute(object, name);
        if (waits_ || !is_gap(SlotKind::Attribute, own)) return own;
    }
    ir::Symbol qualified;
    const library::Api* const row = Classes::library_member(object, name, &qualified);
    if (object.is(ValueKind::Unknown) && library::lists("device is_cuda requires_grad", name.str()) && object_term &&
        unit_.term(object_term).kind == TermKind::Parameter)
        note_usage(object_term, Usage::Tensor);
    if (object.is(ValueKind::Unknown) && name == "device" && object_term &&
        !may_hold_settings(unit_.term(object_term).name))
        note_usage(object_term, Usage::Tensor);
    if (row != nullptr && row->tags.has(Tag::Property))
        return call_library(*row, qualified, {.positional = {{object_term, object}}});
    if (row != nullptr && row->effects.has({Effect::NoSync, Effect::Autocast})) return make_api(qualified);
    // A field of a named tuple, or of libtorch's `Example`.
    if (object.is(ValueKind::Tuple)) return part_of(store_.any_item(object));
    // An entry of a `SimpleNamespace`, which may have been set again since.
    if (object.is(ValueKind::Dict) && row == nullptr) {
        const Value entry = item_at(object, {.kind = ValueKind::String, .text = name});
        return store_.join(entry, Value());
    }
    if (!object.is_tensor() || object.has({Trait::Batch, Trait::Item})) return part_of(object);
    // A field of a model's output, of what `max` and `topk` return, or of a graph.
    const bool holds_tensors = object.has({Trait::ModelOutput, Trait::Uncertain}) &&
                               !roles_of(name).has({Role::Size, Role::Settings, Role::DType}) &&
                               !roles_of_last_word(name.str()).has(Role::Label);
    if (!holds_tensors && name != "values" && name != "indices") return {};
    Value field = object;
    field.rank = name == "loss" ? 0 : -1;
    field.dtype = DType::Unknown;
    if (library::lists("logits loss last_hidden_state sample pooler_output values indices", name.str()))
        field.traits -= {Trait::ModelOutput, Trait::Uncertain};
    if (name == "indices") field.traits -= Trait::Grad;
    return field;
}

void Evaluator::set_attribute(const Value& object, ir::Symbol name, TermId given, const Value& held) {
    if (!given) return;
    if (object.choices != 0) {
        for (const Value& choice : store_.choices(object)) set_attribute(choice, name, given, held);
        return;
    }
    if (object.is(ValueKind::Settings)) set_option(name, given, held);
    if (!object.instance_of() && !object.is(ValueKind::Class)) return;
    const std::vector<ClassRef> holders = linked_.classes.holders(object, name);
    write(SlotKind::Attribute, holders.empty() ? object.definition : holders[0].index, name.number(), unit_.ref(given),
          held);
}

void Evaluator::set_fields(ClassRef type) {
    for (const Field& field : linked_.index[type].fields) {
        const Term& bind = unit_.term(field.value);
        Value held = so_far(field.value);
        const bool annotated = unit_.operands(bind)[1] && unit_.is_python();
        // A bare declaration says only what kind of thing is stored, and those who store it know where it lives.
        const bool bare = !unit_.operands(bind)[0] || value(unit_.operands(bind)[0]).is(ValueKind::Nothing);
        if (bare && (held.is_tensor() || held.is(ValueKind::Buffer) || held.is(ValueKind::Device)))
            held = make(held.kind);
        if (bare && held.is(ValueKind::Unknown)) continue;
        write(SlotKind::Attribute, type.index, field.name.number(), unit_.ref(field.value),
              annotated && !held.is(ValueKind::Unset) ? with(held, Trait::Configurable) : held);
    }
}

/// Those of its bases first.
std::vector<ir::Symbol> Evaluator::fields_of(ClassRef type) const {
    std::vector<ir::Symbol> names;
    const std::vector<ClassRef>& lineage = linked_.classes.lineage(type);
    for (std::size_t at = lineage.size(); at-- > 0;) {
        for (const Field& field : linked_.index[lineage[at]].fields) {
            if (std::ranges::find(names, field.name) == names.end()) names.push_back(field.name);
        }
    }
    return names;
}

/// Of a named tuple by its position, or of a record such as a `ModelOutput` by its name.
std::optional<Value> Evaluator::field_at(const Value& record, const Value& key) {
    if (!record.is(ValueKind::Object) || !record.instance_of() || !unit_.is_python() ||
        linked_.classes.method(record.instance_of(), special().iter) ||
        linked_.classes.method(record.instance_of(), special().getitem))
        return std::nullopt;
    const std::vector<ir::Symbol> fields = fields_of(record.instance_of());
    const auto position =
        static_cast<std::size_t>(key.integer().value_or(std::ranges::find(fields, key.text) - fields.begin()));
    return position < fields.size() ? std::optional(attribute({}, record, fields[position])) : std::nullopt;
}

Value Evaluator::construct(ClassRef type, const Arguments& arguments) {
    Value instance = with(linked_.classes.instance(type), Trait::Exact);
    if (instance.is(ValueKind::Module) && roles_of(linked_.index[type].name).has(Role::Loss))
        instance.traits |= Trait::Loss;
    if (instance.is(ValueKind::Loader)) instance.origin = at_;
    // It is what it is, whatever it is given.
    const bool waited = waits_;
    if (!call_special(instance, special().init, arguments)) {
        // A dataclass or an aggregate takes its fields in order.
        const std::vector<ir::Symbol> fields = fields_of(type);
        for (std::size_t at = 0; at < fields.size() && at < arguments.positional.size(); ++at)
            set_attribute(instance, fields[at], arguments.positional[at].term, arguments[at]);
        for (const Argument& named : arguments.keywords)
            set_attribute(instance, named.keyword, named.term, named.value);
        call_special(instance, special().post_init);
    }
    waits_ = waited;
    return instance;
}

/// An abstract method returns nothing that could blur its overrides.
Value Evaluator::result_or_unset(FunctionRef method, const Value& object, const Arguments& arguments) {
    const Value result = call_function(method, &object, arguments);
    const bool is_abstract = result.is(ValueKind::Unknown) && peek(SlotKind::Result, method.index).is(ValueKind::Unset);
    return is_abstract ? make(ValueKind::Unset) : result;
}

/// Calls a method that the project defines, if the object has one of that name.
std::optional<Value> Evaluator::call_special(const Value& object, ir::Symbol name, const Arguments& arguments) {
    if (!object.instance_of()) return std::nullopt;
    const std::vector<FunctionRef> methods = linked_.classes.dispatch(object, name);
    if (methods.empty()) return std::nullopt;
    const Value any =
        join_over(methods, [&](FunctionRef method) { return result_or_unset(method, object, arguments); });
    return any.is(ValueKind::Unset) ? Value() : any;
}

}  // namespace gpucheck::facts
