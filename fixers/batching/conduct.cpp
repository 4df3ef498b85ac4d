#include "fixers/batching/conduct.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

#include "analyzer/facts/arguments.h"
#include "analyzer/facts/control.h"
#include "analyzer/facts/roles.h"
#include "analyzer/facts/spelled.h"
#include "analyzer/flow/backward.h"
#include "analyzer/flow/calls.h"
#include "analyzer/flow/hooks.h"
#include "analyzer/flow/operations.h"
#include "analyzer/flow/program.h"
#include "analyzer/flow/syntax.h"
#include "analyzer/flow/variables.h"
#include "analyzer/library/side_effects.h"
#include "analyzer/library/words.h"
#include "fixers/batching/bindings.h"
#include "fixers/batching/call_kinds.h"
#include "fixers/batching/ownership.h"

namespace gpucheck::fixers {
namespace {

using facts::Effect;
using facts::Facts;
using facts::Site;
using facts::ValueKind;
using ir::Kind;
using ir::Node;
using ir::Op;

/// The names of the variables and attributes that hold an object on its way to an expression.
void add_holders(const Facts& facts, Node expression, Names& names) {
    for (const Site& variable : flow::origins_of(facts, expression, flow::Mode::May).variables)
        names.emplace(variable.node.name().str());
}

bool is_text(Node node) { return node.is(Kind::Format) || node.is(Kind::Literal, Op::String); }

bool opens_image(std::string_view function) {
    return library::lists("PIL.Image.open cv2.imread cv2.imdecode", function) ||
           function.starts_with("torchvision.io.");
}

bool opens_to_write(Node call, Node mode) {
    return call.callee().name() == "open" && mode && !library::lists("r rb rt", mode.name().str());
}

/// Whether an expression makes its items only as they are taken, with the project's code.
bool is_lazy(const Facts& facts, Node code) {
    const auto yields = [](const facts::Definition& callee) {
        return std::ranges::any_of(callee.function.subtree(), flow::suspends);
    };
    return code.is(Kind::Comprehension, Op::Generator) ||
           std::ranges::any_of(flow::callees_of(facts, code, flow::Mode::May).functions, yields);
}

/// Whether a loop over a variable uses its items up.
bool holds_iterator(const Facts& facts, Node place) {
    if (!place.is(Kind::Name) && !place.is(Kind::Member)) return false;
    const auto makes_one = [](const Site& maker) {
        return library::lists("iter open zip enumerate map filter reader DictReader islice chain",
                              maker.node.callee().name().str()) ||
               is_lazy(*maker.facts, maker.node);
    };
    const auto is_given_one = [&](const Site& variable) {
        const Node binder = flow::binder_of(variable.node);
        return makes_one({variable.facts, binder.is(Kind::Scope) ? binder.child(0) : flow::given_to(variable.node)});
    };
    const auto is_handed_one = [&](const Site& store) {
        if (flow::binder_of(store.node).is(Kind::Loop)) return false;
        const bool is_alias = store.node.is(Kind::Parameter) || flow::given_to(store.node).is(Kind::Name);
        return is_given_one(store) ||
               (is_alias &&
                std::ranges::any_of(flow::origins_of(facts, place, flow::Mode::May).variables, is_given_one));
    };
    const flow::Sites stores = flow::stores_of(facts, place, flow::Mode::May);
    return stores && std::ranges::any_of(*stores, is_handed_one);
}

/// Whether reading a subscript may add its key.
bool may_add_key(const Facts& facts, Node index) {
    const auto makes_defaults = [](const Site& root) { return root.node.callee().name() == "defaultdict"; };
    return facts::program_spells(facts, "defaultdict") &&
           std::ranges::any_of(flow::origins_of(facts, index.object(), flow::Mode::May).roots, makes_defaults);
}

/// Whether `generate` may call the program's code, or hand it tokens, as it goes.
bool calls_back(const Facts& facts, Node call) {
    constexpr std::string_view keywords = "streamer stopping_criteria logits_processor prefix_allowed_tokens_fn";
    return std::ranges::any_of(call.arguments(), [&](Node argument) {
        if (argument.is(Kind::Keyword)) return library::lists(keywords, argument.name().str());
        return argument.is(Kind::Splat) && facts.does(call, Effect::Generate) && facts::program_spells(facts, keywords);
    });
}

/// Whether a generator closes or changes the object in a variable that it has yielded, once it goes on.
bool spoils_item(const Facts& facts, Node yield, Node name) {
    const std::vector<Node> definitions = facts.definitions(name);
    const auto is_managed = [&](Node definition) {
        return flow::binder_of(definition).is(Kind::Scope) && flow::binder_of(definition).contains(yield);
    };
    if (std::ranges::any_of(definitions, is_managed)) return true;
    const Node loop = yield.enclosing(Kind::Loop);
    const auto renews = [&](Node next) { return yield.precedes(next) && surely_sets(next, name.name().str()); };
    const bool is_kept = loop && std::ranges::none_of(yield.statement().parent().children(), renews) &&
                         !std::ranges::all_of(definitions, [&](Node definition) { return loop.contains(definition); });
    const auto is_same = [&](Node changed) {
        while (changed.object()) changed = changed.object();
        return changed.name() == name.name();
    };
    return std::ranges::any_of(loop.subtree(), [&](Node node) {
        return (is_kept || yield.precedes(node)) && std::ranges::any_of(flow::changed_by(facts, node), is_same);
    });
}

/// A cast or a move, other than that to the program's device, which each item may repeat.
bool converts_model(const Facts& facts, Node call) {
    if (!flow::is_method(call, "to cpu half float bfloat16 double type") ||
        !facts.value(call.callee().object()).is(ValueKind::Module))
        return false;
    const Node given = call.arguments().size() == 1 ? facts::passed_value(call.arguments()[0]) : Node();
    return !given.name().str().ends_with("device") && !given.name().str().starts_with("cuda") &&
           (!facts.value(given).is(ValueKind::Device) || given.is(Kind::Call));
}

class Survey {
public:
    Conduct take() { return std::move(found_); }

    void walk(const Frame& frame, Node code, const std::vector<Node>& except = {}) {
        constexpr std::size_t most_nodes = 30000;
        visited_ += code.subtree().size();
        found_.acts = found_.acts || visited_ > most_nodes;
        for (const Node node : visited_ > most_nodes ? ir::Nodes() : code.subtree()) {
            if (std::ranges::any_of(except, [&](Node part) { return part.contains(node); })) continue;
            note_reads(frame, node);
            note_statement(frame, node);
            note_iteration(frame, node);
            const bool is_tool = node.is(Kind::Call) && frame.facts->api_name(node).starts_with("gpu_batching.");
            const flow::Callees callees = flow::callees_of(*frame.facts, node, flow::Mode::May);
            for (const facts::Definition& callee : callees.functions) enter(frame.entering(node, callee));
            if (node.is(Kind::Call)) note_call(frame, node, is_tool || !callees.functions.empty());
            if (!node.is(Kind::Call) || !flow::calls_module(*frame.facts, node)) note_changes(frame, node);
        }
    }

private:
    void enter(const Frame& frame) {
        if (std::ranges::find(entered_, frame) != entered_.end()) return;
        entered_.push_back(frame);
        const auto is_plain = [&](Node decorator) {
            return frame.facts->effects(decorator).has({Effect::NoGrad, Effect::Autocast}) ||
                   frame.facts->is(decorator, facts::Tag::Cached) ||
                   library::lists("staticmethod classmethod property abstractmethod no_grad inference_mode",
                                  (decorator.is(Kind::Call) ? decorator.callee() : decorator).name().str());
        };
        found_.acts = found_.acts || !std::ranges::all_of(frame.scope.parent().decorators(), is_plain);
        // A recursive function may come with another object each time.
        constexpr unsigned deepest = 32;
        ++depth_;
        found_.needs_order = found_.needs_order || depth_ > deepest;
        if (depth_ <= deepest) walk(frame, frame.scope);
        --depth_;
    }

    void note_reads(const Frame& frame, Node node) {
        const Facts& facts = *frame.facts;
        if (node.is(Kind::Keyword) && node.name() == "past_key_values") found_.passes_cache = true;
        if (!node.is(Kind::Name) && !node.is(Kind::Member)) return;
        const std::string_view name = node.name().str();
        const bool is_cache = library::lists("past_key_values cache_params", name) ||
                              (name == "cache" && facts.value(node.object()).has(facts::Trait::Computed));
        if (node.is(Kind::Member) && is_cache)
            (is_only_handed_back(frame, node) ? found_.passes_cache : found_.reads_cache) = true;
        // An input's position is ahead of the loop.
        found_.needs_order =
            found_.needs_order || name == "stdin" || (node.is(Kind::Member) && library::lists("line_num tell", name));
        const std::vector<Node> definitions = facts.definitions(node);
        const bool is_top = frame.loop.contains(node);
        const auto is_inside = [&](Node definition) { return frame.loop.contains(definition); };
        if (!definitions.empty() && (!is_top || std::ranges::all_of(definitions, is_inside))) return;
        if (node.is(Kind::Member) && facts.value(node.object()).is(ValueKind::Module) &&
            facts.value(node.object()).instance_of() && !facts.value(node).is(ValueKind::Module) && !frame.is_network &&
            node.parent().callee() != node)
            found_.state.emplace(name);
        if (node.is(Kind::Name) && !is_top) found_.globals.emplace(name);
        if (found_.reads.emplace(name).second && facts.value(node).is_container())
            add_holders(facts, node, found_.reads);
    }

    void note_statement(const Frame& frame, Node node) {
        const bool is_top = frame.loop.contains(node) && node.function_or_root() == frame.loop.function_or_root();
        const bool yields =
            node.is(Kind::Yield) && node.function_or_root().contains(node.enclosing(Kind::Comprehension));
        if (node.is(Kind::Opaque) || (flow::suspends(node) && !yields && (is_top || !node.is(Kind::Yield))))
            found_.needs_order = true;
        for (const Node name : node.is(Kind::Global) ? node.children() : ir::Nodes()) {
            const auto sets_it = [&](Node other) { return other.name() == name.name() && flow::binder_of(other); };
            if (std::ranges::any_of(frame.scope.subtree(), sets_it)) found_.writes.emplace(name.name().str());
        }
        // A manager of the project, or of a model, holds its setting while other items run.
        const Node manager = node.is(Kind::Scope) ? node.child(0) : Node();
        if (manager && (!manager.is(Kind::Call) || !frame.facts->targets(manager).empty())) found_.acts = true;
    }

    void note_iteration(const Frame& frame, Node node) {
        for (const Node part : node.is(Kind::Yield) ? node.subtree() : ir::Nodes()) {
            const bool is_item =
                part.parent() == node || part.parent().is(Kind::Collection) || part.parent().is(Kind::Pair);
            if (part.is(Kind::Name) && is_item && spoils_item(*frame.facts, node, part)) found_.needs_order = true;
        }
        // A generator only hands on what it takes.
        if (!node.is(Kind::Loop, Op::ForEach) || node.parent().is(Kind::Comprehension, Op::Generator) ||
            std::ranges::any_of(node.subtree(), flow::suspends))
            return;
        for (const Node part : node.iterable().subtree()) {
            if (!frame.owns(part) && holds_iterator(*frame.facts, part)) note_write(frame, part);
        }
    }

    void note_changes(const Frame& frame, Node node) {
        // Every item gives a tokenizer the same pad token.
        if (node.is(Kind::Member) && library::lists("pad_token pad_token_id", node.name().str())) return;
        if (node.is(Kind::Member) && (flow::binder_of(node) || node.parent().is(Kind::Delete)))
            return note_write(frame, node);
        if (node.is(Kind::Index) && may_add_key(*frame.facts, node)) note_write(frame, node.object());
        if (flow::is_updated(node) && node.is(Kind::Name) && is_text(node.parent().value())) return;
        if (flow::is_method(node, "resize") || frame.facts->api_name(node) == "next") return;
        for (const Node changed : flow::changed_by(*frame.facts, node)) note_write(frame, changed);
    }

    void note_write(const Frame& frame, Node changed) {
        if (frame.owns(changed)) {
            found_.changes_own = found_.changes_own || frame.loop.contains(changed) || !frame.is_network;
            return;
        }
        const auto is_weight = [&](Node part) {
            return frame.facts->value(part).has(facts::Trait::Parameter) ||
                   (part.is(Kind::Member) && library::lists("weight bias data", part.name().str()));
        };
        for (Node part = changed; part; part = part.object())
            found_.needs_order = found_.needs_order || is_weight(part);
        while (changed.is(Kind::Index) || changed.is(Kind::Call))
            changed = changed.is(Kind::Call) ? changed.callee().object() : changed.object();
        found_.writes.emplace(changed.name().str());
        add_holders(*frame.facts, changed, found_.writes);
        // A library reads the attributes of its own objects out of sight.
        if (changed.is(Kind::Member) && !frame.facts->value(changed.object()).instance_of())
            note_write(frame, changed.object());
    }

    void note_model(const Frame& frame, Node call, Node model) {
        const std::string path =
            frame.path_of(model, frame.is_optional || facts::is_optional(*frame.facts, call, frame.scope));
        if (!path.empty() && std::ranges::count(found_.models, path) == 0) found_.models.push_back(path);
    }

    /// Whether the call runs a model.
    bool note_model_call(const Frame& frame, Node call, bool is_followed) {
        const Facts& facts = *frame.facts;
        const std::string_view name = facts.api_name(call);
        if (name == "gpu_batching.together") note_model(frame, call, call.positional(0));
        for (const Node model : name == "gpu_batching.batched" ? call.children(3) : ir::Nodes())
            note_model(frame, call, model);
        if (name.starts_with("gpu_batching.") || !flow::calls_module(facts, call)) return false;
        // A network's own layers may be any of the project's modules.
        if (frame.is_network && !is_followed && facts.api(call) == nullptr) enter_all_modules(frame);
        if (frame.is_network || (is_followed && !facts.value(call.callee()).is(ValueKind::Module))) return true;
        const bool is_method = is_batched_method(call) && !is_followed;
        if (is_batchable(facts, call)) note_model(frame, call, is_method ? call.callee().object() : call.callee());
        found_.acts = found_.acts || calls_back(facts, call);
        if (!is_followed) note_inserted_modules(frame);
        return true;
    }

    /// The project may have put modules of its own into a library's model.
    void note_inserted_modules(const Frame& frame) {
        if (std::exchange(has_noted_inserted_, true)) return;
        const auto modules = flow::functions_named(*frame.facts, "forward");
        for (const facts::Definition& module : modules.value_or(std::vector<facts::Definition>())) {
            for (const Node node : module.function.body().subtree()) {
                if (node.is(Kind::Member) && facts::is_receiver(node.object()))
                    found_.shared.emplace(node.name().str());
            }
        }
    }

    void enter_all_modules(const Frame& frame) {
        if (std::exchange(has_entered_all_, true)) return;
        const auto modules = flow::functions_named(*frame.facts, "forward");
        found_.acts = found_.acts || !modules;
        for (const facts::Definition& module : modules.value_or(std::vector<facts::Definition>())) {
            Frame inner{.facts = module.facts, .scope = module.function.body(), .loop = frame.loop, .is_network = true};
            const ir::Nodes parameters = module.function.parameters();
            for (std::size_t at = 1; at < parameters.size(); ++at) inner.passed.push_back({parameters[at], true, {}});
            enter(inner);
        }
    }

    void note_call(const Frame& frame, Node call, bool is_followed) {
        const Facts& facts = *frame.facts;
        const facts::Effects own = facts.own_effects(call);
        const std::string_view called = call.callee().name().str();
        // In a function of their own, these see that function's variables as before.
        const bool is_scoped = library::lists("super locals exec", called) && !frame.loop.contains(call);
        found_.needs_order =
            found_.needs_order ||
            own.has({Effect::Step, Effect::Backward, Effect::TrainMode, Effect::Streams, Effect::Exit}) ||
            (!is_followed && !is_scoped && library::ties_calls_to_order(called));
        // A branch on a whole batch's values would decide for every item.
        found_.acts = found_.acts || (frame.is_network && own.has(Effect::ReadBack)) || own.has(Effect::Setup);
        found_.reads_clock = found_.reads_clock || own.has({Effect::Clock, Effect::RecordEvent});
        found_.draws = found_.draws || own.has(Effect::Random);
        found_.needs_order = found_.needs_order || converts_model(facts, call);
        note_input(facts, call);
        if (!is_followed && !flow::calls_module(facts, call)) note_files(frame, call);
        if (note_model_call(frame, call, is_followed) || is_followed || (is_scoped && called == "super")) return;
        if (facts.value(call.callee()).is(ValueKind::Class) || own.has(Effect::Clock)) return;
        const Node owner = call.callee().object();
        if (is_held_back(facts, call)) {
            found_.prints = true;
        } else if (const std::string name = outside_name(facts, call.callee()); !name.empty()) {
            note_function(frame, call, name);
        } else if (facts.api_name(call).ends_with(".__call__") || call.keyword("return_tensors")) {
            found_.acts = found_.acts || !own.has(Effect::Decode);
        } else if (owner && (facts.api(call) != nullptr || !frame.is_network)) {
            note_method(frame, call);
        } else if (frame.is_network) {
            enter_all_modules(frame);
        } else {
            note_unknown(frame, call);
        }
    }

    void note_input(const Facts& facts, Node call) {
        const std::string name = outside_name(facts, call.callee());
        found_.opens_images = found_.opens_images || opens_image(name);
        const bool is_processor = facts.api_name(call).starts_with("Tokenizer.") || call.keyword("return_tensors");
        const bool takes_only_images = call.keyword("images") && !call.keyword("text") && !call.positional(0);
        found_.tokenizes =
            found_.tokenizes || (is_processor && !takes_only_images) || facts.api_name(call).starts_with("Pipeline.");
    }

    /// Any two paths may lead to one file, so files are known only by their kinds: `<image>`, any other `<file>`, and a
    /// `<fixed file>` that is the same for all items. The name `open` is read by whatever looks at any file.
    void note_files(const Frame& frame, Node call) {
        const std::string_view name = call.callee().name().str();
        const std::string function = outside_name(*frame.facts, call.callee());
        const bool is_method = call.callee().is(Kind::Member) && function.empty();
        const Node mode = call.argument(is_method ? 0 : 1, "mode");
        const bool is_to_stream = (is_method && library::lists("write writelines writerow writerows", name)) ||
                                  (name == "print" && call.keyword("file")) || name == "dump";
        const bool is_of_text = library::lists("write_text to_csv to_json", name) ||
                                (name == "open" && library::lists("w a x wt at", mode.name().str()));
        const bool writes =
            name.starts_with("write") || name.starts_with("save") || opens_to_write(call, mode) ||
            function.starts_with("shutil.") || function.starts_with("subprocess.") ||
            library::lists("os.system os.rename os.replace os.remove os.unlink", function) ||
            library::lists("imwrite to_csv to_json to_parquet to_pickle to_excel to_sql tofile touch", name);
        if (is_to_stream || writes) {
            found_.acts = true;
            found_.writes.emplace("<fixed file>");
            if (!is_to_stream) found_.writes.emplace("<file>");
            if (!is_to_stream && !is_of_text) found_.writes.emplace("<image>");
        } else if (name.starts_with("read") ||
                   library::lists(
                       "open load loadtxt imread fromfile exists isfile is_file getsize listdir glob iterdir", name)) {
            note_file_read(frame, is_method ? call.callee().object() : call.positional(0), opens_image(function));
        }
    }

    void note_file_read(const Frame& frame, Node path, bool is_image) {
        const auto is_of_item = [&](Node definition) { return frame.scope.parent().contains(definition); };
        const auto varies = [&](Node part) { return std::ranges::any_of(frame.facts->definitions(part), is_of_item); };
        found_.reads.insert({"open", is_image ? "<image>" : "<file>"});
        if (std::ranges::none_of(path.subtree(), varies)) found_.reads.emplace("<fixed file>");
    }

    void note_function(const Frame& frame, Node call, std::string_view name) {
        const Facts& facts = *frame.facts;
        if (library::draws_on_argument(name) || name == "next") {
            if (!call.positional(0).is(Kind::Call) && !call.positional(0).is(Kind::Comprehension))
                note_write(frame, call.positional(0));
        } else if (name != "open" && !library::only_computes(name)) {
            found_.acts = found_.acts || facts.does(call, Effect::Output);
            if (!facts.does(call, Effect::Output)) note_unknown(frame, call);
        }
        // What a library is handed to call, such as a key or a mapped function, runs here too.
        for (const Node argument : call.arguments()) {
            const Node given = facts::passed_value(argument);
            for (const facts::FunctionRef function : facts.functions(facts.value(given))) {
                const facts::Definition callee = facts.definition(function);
                if (callee && !given.is(Kind::Function))
                    enter({.facts = callee.facts, .scope = callee.function.body(), .loop = frame.loop});
            }
        }
    }

    void note_method(const Frame& frame, Node call) {
        const Facts& facts = *frame.facts;
        const Node owner = call.callee().object();
        const ir::Symbol name = call.callee().name();
        if (facts.does(call, Effect::Output) || library::lists("mkdir unlink rename write_text show", name.str())) {
            found_.acts = true;
            return;
        }
        const bool is_of_tensors =
            facts.value(owner).is_numeric_array() || library::is_listed(library::qualify(ir::Symbol("Tensor"), name));
        if (is_of_tensors || library::only_reads(name.str()) || facts.value(owner).is(ValueKind::String)) return;
        if (!frame.owns(owner) && facts::roles_in(call.callee()).has(facts::Role::Preprocess)) {
            found_.guess = call.callee().text();
            return;
        }
        note_write(frame, owner);
    }

    void note_unknown(const Frame& frame, Node call) {
        if (facts::roles_in(call.callee()).has(facts::Role::Preprocess)) {
            found_.guess = call.callee().text();
            return;
        }
        found_.acts = true;
        for (const Node argument : call.arguments()) {
            const Node given = facts::passed_value(argument);
            const ValueKind kind = frame.facts->value(given).kind;
            if (kind == ValueKind::Unknown || kind > ValueKind::Slice) note_write(frame, given);
        }
    }

    Conduct found_;
    std::vector<Frame> entered_;
    std::size_t visited_ = 0;
    unsigned depth_ = 0;
    bool has_entered_all_ = false;
    bool has_noted_inserted_ = false;
};

}  // namespace

bool overlap(const Names& first, const Names& second) {
    return std::ranges::any_of(first, [&](const std::string& name) { return second.contains(name); });
}

Conduct& Conduct::operator+=(const Conduct& other) {
    reads.insert(other.reads.begin(), other.reads.end());
    writes.insert(other.writes.begin(), other.writes.end());
    state.insert(other.state.begin(), other.state.end());
    shared.insert(other.shared.begin(), other.shared.end());
    globals.insert(other.globals.begin(), other.globals.end());
    for (const std::string& model : other.models) {
        if (std::ranges::count(models, model) == 0) models.push_back(model);
    }
    if (guess.empty()) guess = other.guess;
    for (bool Conduct::* const flag : {&Conduct::changes_own, &Conduct::prints, &Conduct::acts, &Conduct::draws,
                                       &Conduct::reads_clock, &Conduct::needs_order, &Conduct::reads_cache,
                                       &Conduct::passes_cache, &Conduct::opens_images, &Conduct::tokenizes})
        this->*flag = this->*flag || other.*flag;
    return *this;
}

Conduct conduct_of(const Facts& facts, Node code, Node loop) {
    Survey survey;
    survey.walk({.facts = &facts, .scope = loop.body(), .loop = loop}, code);
    return survey.take();
}

Conduct conduct_behind(const Facts& facts, Node code, Node loop, const std::vector<Node>& moved) {
    Survey survey;
    survey.walk({.facts = &facts, .scope = loop.body(), .loop = loop, .owns_item = true}, code, moved);
    return survey.take();
}

Conduct conduct_of_iterating(const Facts& facts, Node iterable, Node loop) {
    Conduct found;
    const auto add = [&](const Facts& home, Node code) {
        // What makes a whole list has run before the first item is taken.
        if (!is_lazy(home, code)) return;
        Conduct part = conduct_of(home, code, loop);
        part.acts = part.acts || part.prints;
        part.models.clear();
        found += part;
    };
    for (const Node node : iterable.subtree()) {
        add(facts, node);
        if (!node.is(Kind::Name) && !node.is(Kind::Member)) continue;
        found.reads.emplace(node.name().str());
        if (holds_iterator(facts, node)) found.reads.emplace("<iterator>");
        found.needs_order = found.needs_order || node.name() == "stdin" || node.name() == "input";
        for (const Site& root : flow::origins_of(facts, node, flow::Mode::May).roots) add(*root.facts, root.node);
        const Node given = facts.resolve(node);
        if (given != node) add(facts, given);
    }
    return found;
}

void runs_ahead(Rewrite& rewrite, const Conduct& ahead, const Conduct& behind) {
    rewrite.refuse_if(!ahead.may_run_ahead() || behind.needs_order || overlap(ahead.reads, behind.writes))
        .refuse_if(ahead.models.empty() || ahead.reads_cache || behind.reads_cache || behind.passes_cache)
        // A hook runs out of sight, and so does a module inside a library's model.
        .refuse_if(flow::may_have_hooks(rewrite.facts()) || overlap(ahead.shared, behind.writes) ||
                   overlap(ahead.shared, behind.state))
        .assume_unless(!ahead.draws || !behind.draws, "it does not matter which item gets which random numbers")
        .assume_unless(ahead.guess.empty(), fmt::format("`{}` keeps nothing from one call to the next", ahead.guess))
        .approximate("batches round differently and draw random numbers in another order");
}

}  // namespace gpucheck::fixers
