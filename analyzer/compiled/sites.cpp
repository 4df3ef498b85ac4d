// Finds where a project compiles something, in any spelling, and what it has set in Dynamo's configuration.

#include <algorithm>
#include <iterator>
#include <utility>

#include "analyzer/compiled/constants.h"
#include "analyzer/compiled/model.h"
#include "analyzer/library/words.h"

namespace gpucheck::compiled {
namespace {

using facts::Term;
using facts::TermKind;
using facts::Value;
using facts::ValueKind;
using library::Result;
using Form = Site::Form;

constexpr int deepest = 6;

/// Whether a value may be `torch.compile`, with or without some of its options.
bool is_compiler(const Linked& linked, const Value& value) {
    const auto is_it = [](const Value& one) { return one.is(ValueKind::Api) && one.text == library::compile_function; };
    return is_it(value) || (value.choices != 0 && std::ranges::any_of(linked.store.choices(value), is_it));
}

class SiteFinder {
public:
    explicit SiteFinder(Model& model) : model_(&model), linked_(model.linked), sources_(&linked_->costs->sources) {}

    void run() {
        each_term(*model_, [&](TermRef ref, const Term& term) {
            if (term.kind != TermKind::Call && term.kind != TermKind::Method) return;
            if (const facts::ClassRef type = value(ref).instance_of(); type && term.name == linked_->index[type].name)
                ++model_->built[type.index];
        });
        each_term(*model_, [&](TermRef ref, const Term& term) {
            read_switch(ref, term);
            if (term.kind == TermKind::Call || term.kind == TermKind::Method) read_call(ref, term);
        });
        each_term(*model_, [&](TermRef ref, const Term& term) {
            if (term.kind == TermKind::Function)
                read_decorators(linked_->index.unit(ref).ref(facts::FunctionId(term.detail)));
            if (term.kind == TermKind::Call || term.kind == TermKind::Method) read_framework(ref);
        });
        for (const TermRef call : hooks_) read_hook(call);
        std::ranges::sort(model_->barriers);
    }

private:
    const Value& value(TermRef term) const { return linked_->value(term); }
    TermRef operand(TermRef term, std::size_t position) const { return linked_->index.operand(term, position); }
    std::string_view api(TermRef term) const { return term ? linked_->terms[term.index].api.str() : ""; }
    bool gives(TermRef term, Result result) const {
        return linked_->api(term) != nullptr && linked_->api(term)->result == result;
    }

    /// What runs when a value is called.
    void add_roots(const Value& callable, std::vector<FunctionRef>& into, int depth = 0) const {
        for (const Value& choice : linked_->store.choices(callable)) {
            if (choice.is(ValueKind::Function)) into.emplace_back(choice.definition);
            if (!choice.instance_of()) continue;
            for (const std::string_view names : {std::string_view("forward __call__"), library::compiled_hooks}) {
                if (names == library::compiled_hooks && !choice.text.str().starts_with("lightning")) continue;
                for (const std::string_view name : library::split_words(names))
                    std::ranges::copy(linked_->classes.dispatch(choice, ir::Symbol(name)), std::back_inserter(into));
            }
        }
        if (callable.is(ValueKind::Module) && !linked_->store.items(callable).empty() && depth < deepest)
            add_roots(linked_->store.item(callable), into, depth + 1);
    }

    /// The module or container of which a term is a child: `blocks` in `for _, block in blocks.named_children()`.
    TermRef parent_of(TermRef child) const {
        const auto is_part = [&](TermKind kind) {
            return kind == TermKind::Bind || kind == TermKind::Unpack || kind == TermKind::Element;
        };
        while (child && is_part(linked_->index[child].kind)) child = operand(child, 0);
        return gives(child, Result::Modules) || gives(child, Result::NamedModules) ? operand(child, 0) : TermRef();
    }

    std::vector<FunctionRef> roots_of(TermRef target) const {
        std::vector<FunctionRef> roots;
        add_roots(value(target), roots);
        const TermRef parent = roots.empty() ? parent_of(target) : TermRef();
        if (parent) add_roots(linked_->store.item(value(parent)), roots);
        return roots;
    }

    /// An option of a call, or of the `partial` or the earlier call that made its callee.
    TermRef option(TermRef term, std::string_view name, int depth = 0) const {
        if (!term || depth > deepest) return {};
        const TermKind kind = linked_->index[term].kind;
        if (kind == TermKind::Call || kind == TermKind::Method) {
            if (const TermRef given = sources_->keyword(term, name)) return given;
            if (kind == TermKind::Call && !api(term).empty()) return option(operand(term, 0), name, depth + 1);
        }
        const std::vector<TermRef> earlier = sources_->of(term);
        return earlier.empty() ? TermRef() : option(earlier[0], name, depth + 1);
    }

    void add(Site site, TermRef options) {
        if (fixed_truth_of(*model_, option(options, "disable")) == true) return;
        site.is_whole = truth_of(*model_, option(options, "fullgraph")) == true;
        const TermRef dynamic = option(options, "dynamic");
        site.is_static = value(dynamic).is(ValueKind::Bool) && truth_of(*model_, dynamic) == false;
        model_->sites.push_back(std::move(site));
    }

    void read_call(TermRef ref, const Term& term) {
        const std::string_view called = api(ref);
        if (called == library::compile_function) {
            const TermRef target =
                sources_->operand(ref, 0) ? sources_->operand(ref, 0) : sources_->keyword(ref, "model");
            if (!target) return;
            add({.term = ref, .target = target, .roots = roots_of(target)}, ref);
            const TermRef given = linked_->index[target].kind == TermKind::Bind ? operand(target, 0) : TermRef();
            if (given && linked_->index[given].kind == TermKind::Parameter)
                compilers_.emplace(linked_->index.function_of(given), ref);
        } else if (called == "Module.compile") {
            add({Form::InPlace, ref, operand(ref, 0), roots_of(operand(ref, 0))}, ref);
        } else if (term.name == "register_forward_hook" || term.name == "register_forward_pre_hook") {
            hooks_.push_back(ref);
        } else if (called.starts_with("torch.") && library::lists(library::tracing_barriers, called)) {
            add_roots(value(sources_->operand(ref, 0)), model_->barriers);
        }
        for (std::size_t at = 1; at < term.count && !called.empty(); ++at) {
            const TermRef given = operand(ref, at);
            if (given && linked_->index[given].kind == TermKind::Keyword && asks_to_compile(given))
                frameworks_.emplace(linked_->index.unit(ref).id.index, ref);
        }
    }

    bool asks_to_compile(TermRef keyword) const {
        return library::lists(library::compile_options, linked_->index[keyword].name.str()) &&
               value(keyword).text != "no" && fixed_truth_of(*model_, keyword) != false;
    }

    /// A trainer compiles the model that it is given, and an accelerator those that it prepares.
    void read_framework(TermRef call) {
        const auto asked = frameworks_.find(linked_->index.unit(call).id.index);
        const bool is_trainer = linked_->terms[call.index].effects.has(facts::Effect::ManagesPrecision);
        if (asked == frameworks_.end() || (!is_trainer && !gives(call, Result::Prepared))) return;
        for (std::size_t at = 1; at < linked_->index[call].count; ++at) {
            const TermRef given = operand(call, at);
            if (value(given).is(ValueKind::Module)) add({Form::Framework, asked->second, given, roots_of(given)}, {});
        }
    }

    /// A variable holds the same object after a method was called on it.
    TermRef before_updates(TermRef term) const {
        while (term && linked_->index[term].kind == TermKind::Update && operand(term, 0)) term = operand(term, 0);
        return term;
    }

    /// A forward hook is traced with the module that is compiled, if that or a part of it has the hook by then. Its
    /// site has no target, as the hook is not what was given to be compiled.
    void read_hook(TermRef call) {
        std::vector<TermRef> owners{before_updates(operand(call, 0))};
        while (owners.back() && owners.size() < deepest) {
            const TermKind kind = linked_->index[owners.back()].kind;
            const bool is_part = kind == TermKind::Attribute || kind == TermKind::Index;
            owners.push_back(before_updates(is_part ? operand(owners.back(), 0) : parent_of(owners.back())));
        }
        const auto site = std::ranges::find_if(model_->sites, [&](const Site& one) {
            return one.target && call < one.term && std::ranges::count(owners, before_updates(one.target)) > 0;
        });
        if (site == model_->sites.end()) return;
        Site hook{.form = Form::Framework, .term = site->term, .is_whole = site->is_whole};
        add_roots(value(operand(call, 1)), hook.roots);
        if (!hook.roots.empty()) model_->sites.push_back(std::move(hook));
    }

    void read_decorators(FunctionRef function) {
        for (const facts::TermId id : linked_->index[function].decorators) {
            const TermRef decorator = linked_->index.unit(function).ref(id);
            const std::string_view name = api(decorator).empty() ? value(decorator).text.str() : api(decorator);
            if (library::lists(library::tracing_barriers, name)) model_->barriers.push_back(function);
            TermRef options = is_compiler(*linked_, value(decorator)) ? decorator : TermRef();
            // The project's own decorator may compile what it is given.
            for (const Value& choice : linked_->store.choices(value(decorator))) {
                const auto own = compilers_.find(FunctionRef(choice.definition));
                if (choice.is(ValueKind::Function) && own != compilers_.end()) options = own->second;
            }
            if (options) add({.form = Form::Decorator, .term = decorator, .roots = {function}}, options);
        }
    }

    void read_switch(TermRef ref, const Term& term) {
        const bool may_set = term.kind == TermKind::SetAttribute || term.kind == TermKind::Keyword ||
                             term.kind == TermKind::Attribute || term.kind == TermKind::Literal;
        if (!may_set || !term.name) return;
        for (const library::SwitchName& row : library::switch_names()) {
            if (term.name != row.name && term.name != row.variable) continue;
            const bool has_value = term.kind == TermKind::SetAttribute || term.kind == TermKind::Keyword;
            const bool is_list =
                row.which == library::Switch::ReorderedOutput || row.which == library::Switch::IgnoredOutput;
            if (term.kind == TermKind::Attribute && !is_list) continue;
            if (has_value && truth_of(*model_, operand(ref, term.count - 1U)) == row.by_default) continue;
            Configuration& chosen = model_->chosen[linked_->index.unit(ref).program];
            chosen.switches |= row.which;
            if (is_list) add_listed(ref, chosen);
        }
    }

    /// `functions.add(print)`, `functions.update([print])` or `functions = {print}`.
    void add_listed(TermRef list, Configuration& into) const {
        const auto add_names = [&](TermRef given) {
            if (!given) return;
            into.listed_outputs.push_back(linked_->index[given].name);
            for (std::size_t at = 0; linked_->index[given].kind == TermKind::Collection && operand(given, at); ++at)
                into.listed_outputs.push_back(linked_->index[operand(given, at)].name);
        };
        add_names(operand(list, linked_->index[list].kind == TermKind::Keyword ? 0 : 1));
        each_term(*linked_, linked_->index.function_of(list), [&](TermRef user, const Term& term) {
            if (term.count > 1 && operand(user, 0) == list) add_names(operand(user, 1));
        });
    }

    Model* model_;
    const Linked* linked_;
    const cost::Sources* sources_;
    std::vector<TermRef> hooks_;                   ///< The calls that register a forward hook.
    std::map<FunctionRef, TermRef> compilers_;     ///< Functions that compile a parameter, and where.
    std::map<std::uint32_t, TermRef> frameworks_;  ///< By unit: the call that asks a framework to compile.
};

}  // namespace

void find_sites(Model& model) {
    const Linked& linked = *model.linked;
    std::vector<ir::Symbol> spellings{ir::Symbol("compile")};
    for (const std::string_view name : library::split_words(library::compile_options)) spellings.emplace_back(name);
    for (const facts::Unit& unit : linked.index.units) {
        const auto is_spelled = [&](ir::Symbol name) {
            return linked.name_users.contains(unit.program, name.number());
        };
        if (unit.is_python() && std::ranges::any_of(spellings, is_spelled)) model.chosen.try_emplace(unit.program);
    }
    SiteFinder(model).run();
}

}  // namespace gpucheck::compiled
