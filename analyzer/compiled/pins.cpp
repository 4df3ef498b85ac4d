// Finds the values that traced code is specialized on, and that keep changing.

#include <algorithm>
#include <set>

#include "analyzer/compiled/model.h"
#include "analyzer/compiled/variety.h"
#include "analyzer/library/words.h"

namespace gpucheck::compiled {
namespace {

using facts::Effect;
using facts::Term;
using facts::TermKind;
using facts::Value;
using facts::ValueKind;
using library::Result;

/// One compilation for the first value, and one more that holds for any, are the usual price.
constexpr double usual_compilations = 2;

bool is_integer(const Value& value) { return value.is(ValueKind::Number) && library::is_integral(value.dtype); }
bool is_float(const Value& value) { return value.is(ValueKind::Number) && !is_integer(value); }

class PinFinder {
public:
    explicit PinFinder(Model& model)
        : model_(&model), linked_(model.linked), sources_(&linked_->costs->sources), users_(*linked_) {}

    void run() {
        for (const auto& [function, route] : model_->routes) {
            site_ = &model_->sites[route.site];
            switches_ = model_->configuration(function).switches;
            const bool is_root = !route.call;
            each_term(*linked_, function, [&](TermRef ref, const Term& term) { read(ref, term, is_root); });
        }
        for (const Site& site : model_->sites) {
            site_ = &site;
            read_site(site);
        }
        if (steps_.empty() && dropouts_.empty()) return;
        each_term(*model_, [&](TermRef ref, const Term&) {
            const bool is_optimizer = linked_->api(ref) != nullptr && linked_->api(ref)->result == Result::Optimizer;
            if (is_optimizer && value(sources_->argument(ref, "lr")).is_tensor()) steps_.erase(program_of(ref));
        });
        each_term(*model_, [&](TermRef ref, const Term& term) { read_schedule(ref, term); });
    }

private:
    const Value& value(TermRef term) const { return linked_->value(term); }
    TermRef operand(TermRef term, std::size_t position) const { return linked_->index.operand(term, position); }
    std::uint32_t program_of(TermRef term) const { return linked_->index.unit(term).program; }

    void add(Pinned pinned) {
        if (pinned.values > usual_compilations && reported_.insert(pinned.change).second)
            model_->pinned.push_back(pinned);
    }

    void pin(TermRef use, Pin pin) {
        const bool per_instance =
            site_->form == Site::Form::Decorator || model_->runs(site_->term) > usual_compilations;
        const Variety found = variety_of(*model_, users_, use, per_instance);
        if (found.is_trimmed || (found.is_bounded && found.values <= library::recompile_limit)) return;
        if (found.is_per_instance && pin == Pin::Attribute) pin = Pin::Instance;
        add({pin == Pin::Static || !found.change ? site_->term : found.change, use, pin, found.values});
    }

    /// Dynamo takes for constants the integers that it finds through a module or a global.
    std::optional<Pin> holder_of(TermRef read) const {
        for (TermRef at = read; at; at = operand(at, 0)) {
            const Term& term = linked_->index[at];
            if (value(at).is(ValueKind::Module))
                return switches_.has(library::Switch::ModuleIntegers) ? std::nullopt : std::optional(Pin::Attribute);
            if (term.kind == TermKind::Variable) return term.detail == 0 ? std::optional(Pin::Global) : std::nullopt;
            if (term.kind != TermKind::Attribute && term.kind != TermKind::Index) break;
        }
        // A plain object that a module owns.
        const facts::ClassRef owner = linked_->classes.owner(linked_->index.function_of(read));
        const Route* const route = model_->route(linked_->index.function_of(read));
        const bool is_own = owner && value(operand(read, 0)).instance_of() == owner && route->call &&
                            linked_->index[route->call].kind == TermKind::Method;
        return is_own && value(operand(operand(route->call, 0), 0)).is(ValueKind::Module) &&
                       !switches_.has(library::Switch::ModuleIntegers)
                   ? std::optional(Pin::Attribute)
                   : std::nullopt;
    }

    /// Whether traced code does anything with a value. The target of a plain store is no read.
    bool is_used(TermRef term) {
        const bool is_parameter = linked_->index[term].kind == TermKind::Parameter;
        return std::ranges::any_of(users_.of(is_parameter ? TermRef(term.index + 1) : term), [&](TermRef user) {
            return model_->is_traced(user) && linked_->index[user].kind != TermKind::SetVariable;
        });
    }

    void read_input(TermRef ref, const Term& term) {
        const Value& held = value(ref);
        const bool is_plain = held.is(ValueKind::Number) || held.is(ValueKind::String) || held.is(ValueKind::List);
        const bool is_parameter = term.kind == TermKind::Parameter;
        if ((!is_plain && !(is_parameter && site_->is_static)) || !is_used(ref)) return;
        const std::optional<Pin> holder = is_integer(held) && !is_parameter ? holder_of(ref) : std::nullopt;
        if (holder) return pin(ref, *holder);
        if (held.is(ValueKind::String)) return pin(ref, Pin::Text);
        if (held.is(ValueKind::List)) return is_deque(ref) ? void() : pin(ref, Pin::Length);
        if (site_->is_static) pin(ref, Pin::Static);
    }

    /// One with a limit stops growing.
    bool is_deque(TermRef list) const {
        return std::ranges::any_of(sources_->of(list), [&](TermRef given) {
            if (given && linked_->index[given].kind == TermKind::Bind) given = operand(given, 0);
            return linked_->api(given) != nullptr && sources_->keyword(given, "maxlen");
        });
    }

    void read_call(TermRef call, const Term& term) {
        const library::Api* const row = linked_->api(call);
        if (row == nullptr) return;
        if (row->effects.has(Effect::Step)) steps_.emplace(program_of(call), call);
        if (row->tags.has(facts::Tag::Dropout)) dropouts_.emplace(program_of(call), call);
        const bool takes_any = library::lists(library::take_any_float, sources_->operation(call));
        const bool computes = value(call).is_tensor() || linked_->terms[call.index].api.str().starts_with("math.");
        for (std::size_t at = 1; at < term.count; ++at) {
            const TermRef given = operand(call, at);
            if (row->result == Result::Range && is_integer(value(given))) pin(given, Pin::Subscript);
            if (computes && is_float(value(given)) &&
                (!takes_any || linked_->index[given].name == library::number_keyword))
                pin(given, Pin::Float);
        }
    }

    void read(TermRef ref, const Term& term, bool is_root) {
        const bool is_entry =
            term.kind == TermKind::Index && value(operand(ref, 0)).is(ValueKind::Dict) && value(operand(ref, 1)).text;
        if (term.kind == TermKind::Variable || term.kind == TermKind::Attribute || is_entry ||
            (term.kind == TermKind::Parameter && is_root))
            return read_input(ref, term);
        const bool is_call = term.kind == TermKind::Call || term.kind == TermKind::Method;
        if ((!is_call && term.kind != TermKind::Index && term.op != ir::Op::Power) || !model_->is_traced(ref)) return;
        if (is_call) return read_call(ref, term);
        const Value& left = value(operand(ref, 0));
        const TermRef right = operand(ref, 1);
        if (term.kind == TermKind::Binary && left.is_tensor() && is_float(value(right))) pin(right, Pin::Float);
        if (term.kind == TermKind::Index && (left.is_container() || left.is(ValueKind::Module)) &&
            is_integer(value(right)))
            pin(right, Pin::Subscript);
    }

    void read_site(const Site& site) {
        const bool is_step = site.target && linked_->index[site.target].name == "step" &&
                             value(operand(site.target, 0)).is(ValueKind::Optimizer);
        if (is_step) steps_.emplace(program_of(site.term), site.term);
        if (site.roots.empty() && site.is_static) read_calls_of_library_model(site);
        const facts::ClassRef type = value(site.target).instance_of();
        const facts::FunctionId maker =
            type && site.roots.size() == 1 ? linked_->index[site.roots[0]].parent : facts::FunctionId();
        if (!maker || maker.index == 0 || linked_->classes.owner(site.roots[0]) != type) return;
        each_term(*linked_, linked_->index.unit(type).ref(maker), [&](TermRef ref, const Term& term) {
            if (term.kind == TermKind::Class && value(ref).definition == type.index)
                add({site.term, ref, Pin::Class, std::min(model_->runs(ref), model_->runs(site.term))});
        });
    }

    /// Its code is out of sight, so its inputs are taken from the calls beside the site.
    void read_calls_of_library_model(const Site& site) {
        for (const TermRef name : users_.of(site.term)) {
            for (const TermRef call : users_.of(name)) {
                if (linked_->index[call].kind == TermKind::Call && operand(call, 0) == name && operand(call, 1))
                    pin(operand(call, 1), Pin::Static);
            }
        }
    }

    /// Values that PyTorch's own traced code reads.
    void read_schedule(TermRef ref, const Term& term) {
        const auto changes = [&](TermRef given) {
            return value(given).is_tensor() ? 0 : variety_of(*model_, users_, given, /*per_instance=*/false).values;
        };
        if (const auto step = steps_.find(program_of(ref)); step != steps_.end()) {
            if (linked_->terms[ref.index].api == "Scheduler.step")
                add({ref, step->second, Pin::Rate, model_->runs(ref)});
            if (term.kind == TermKind::Store && value(operand(ref, 1)).text == "lr")
                add({ref, step->second, Pin::Rate, changes(operand(ref, 2))});
        }
        const auto dropout = dropouts_.find(program_of(ref));
        if (dropout == dropouts_.end() || term.kind != TermKind::SetAttribute || term.name != "p") return;
        const library::Api* const layer = library::find(value(operand(ref, 0)).text);
        if (layer != nullptr && layer->tags.has(facts::Tag::Dropout))
            add({ref, dropout->second, Pin::Float, changes(operand(ref, 1))});
    }

    Model* model_;
    const Linked* linked_;
    const cost::Sources* sources_;
    Users users_;
    const Site* site_ = nullptr;
    library::Switches switches_;
    std::set<TermRef> reported_;
    // By program: a traced call of an optimizer's `step`, and of a dropout layer.
    std::map<std::uint32_t, TermRef> steps_;
    std::map<std::uint32_t, TermRef> dropouts_;
};

}  // namespace

void find_pins(Model& model) { PinFinder(model).run(); }

}  // namespace gpucheck::compiled
