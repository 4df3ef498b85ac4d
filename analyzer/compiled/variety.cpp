#include "analyzer/compiled/variety.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "analyzer/compiled/constants.h"
#include "analyzer/library/words.h"
#include "analyzer/link/sources.h"

namespace gpucheck::compiled {
namespace {

using facts::Effect;
using facts::Tag;
using facts::Term;
using facts::TermKind;
using facts::Value;
using facts::ValueKind;
using ir::Op;
using library::Result;

Variety larger(const Variety& a, const Variety& b) {
    Variety result = b.values > a.values ? b : a;
    result.is_trimmed = a.is_trimmed || b.is_trimmed;
    return result;
}

Variety at_most(Variety variety, double most) {
    if (variety.values < most) return variety;
    variety.values = most;
    variety.is_bounded = true;
    return variety;
}

class Search {
public:
    Search(const Model& model, Users& users, bool per_instance)
        : model_(&model),
          linked_(model.linked),
          sources_(&linked_->costs->sources),
          users_(&users),
          per_instance_(per_instance) {}

    Variety of(TermRef term) {
        if (!term || --budget_ < 0) return {};
        if (const auto again = std::ranges::find(path_, term); again != path_.end()) return cycle({again, path_.end()});
        path_.push_back(term);
        const Variety found = evaluate(term, linked_->index[term]);
        path_.pop_back();
        return found;
    }

private:
    const Value& value(TermRef term) const { return linked_->value(term); }
    TermRef operand(TermRef term, std::size_t position) const { return linked_->index.operand(term, position); }
    bool is(TermRef term, TermKind kind) const { return term && linked_->index[term].kind == kind; }
    bool has_tag(TermRef term, facts::Tags tags) const {
        return linked_->api(term) != nullptr && linked_->api(term)->tags.has(tags);
    }
    bool is_traced(TermRef term) const { return model_->route(linked_->index.function_of(term)) != nullptr; }
    bool is_in_constructor(TermRef term) const {
        return linked_->index[linked_->index.function_of(term)].name == "__init__";
    }
    /// A set grows only by what is new to it, and that cannot be seen.
    bool appends(TermRef update) const {
        const TermRef call = operand(update, 1);
        return has_tag(call, {Tag::Append, Tag::Extend}) &&
               !library::lists("add update", linked_->index[call].name.str());
    }
    /// A new value each time that a term runs.
    Variety fresh(TermRef term) const { return is_traced(term) ? Variety() : Variety{.values = model_->runs(term)}; }

    Variety any_of(std::span<const TermRef> terms) {
        Variety found;
        for (const TermRef term : terms) found = larger(found, of(term));
        return found;
    }
    Variety of_operands(TermRef term) {
        facts::Sources all;
        facts::add_operands(*linked_, term, all);
        return any_of(all);
    }

    /// A value that is computed from its own last one: a counter, or a list or a tensor that grows.
    Variety cycle(std::span<const TermRef> terms) const {
        const auto moves = [&](TermRef term) {
            const Term& own = linked_->index[term];
            return (own.kind == TermKind::Binary && ir::is_arithmetic(own.op) && !value(term).is_tensor()) ||
                   (own.kind == TermKind::Update && appends(term)) || has_tag(term, Tag::Join);
        };
        const auto step = std::ranges::find_if(terms, moves);
        if (step == terms.end()) return {};
        const auto head = std::ranges::find_if(
            terms, [&](TermRef term) { return is(term, TermKind::Merge) && linked_->index[term].op == Op::While; });
        if (head == terms.end()) return {.values = model_->runs(*step), .change = *step};
        // A loop that is traced is unrolled.
        if (is_traced(*head) || !operand(*head, 0)) return {};
        const double starts = is(operand(*head, 0), TermKind::Merge) ? 1 : model_->runs(operand(*head, 0));
        return {.values = model_->runs(*step) / starts, .change = *step};
    }

    Variety evaluate(TermRef term, const Term& own) {
        switch (own.kind) {
        case TermKind::Bind: {
            Variety found = of(operand(term, 0));
            const bool is_computed = !is(operand(term, 0), TermKind::Element) &&
                                     !is(operand(term, 0), TermKind::Unpack) &&
                                     !is(operand(term, 0), TermKind::Parameter);
            if (is_computed && !found.change && !is_traced(term)) found.change = term;
            return found;
        }
        case TermKind::Parameter: return passed(term);
        case TermKind::Attribute:
            if (value(term).is(ValueKind::Shape)) return of(operand(term, 0));
            [[fallthrough]];
        case TermKind::Variable:
        case TermKind::Import: return stored(term);
        case TermKind::Element: return element(term);
        case TermKind::Unpack: return part(operand(term, 0), static_cast<int>(own.detail));
        case TermKind::Index: return subscript(term);
        case TermKind::Binary: return binary(term, own.op);
        case TermKind::Update: return updated(term);
        case TermKind::Call:
        case TermKind::Method: return call(term);
        case TermKind::Collection: return value(term).is(ValueKind::List) ? Variety() : of_operands(term);
        case TermKind::Merge:
        case TermKind::Format:
        case TermKind::Keyword:
        case TermKind::Return: return of_operands(term);
        case TermKind::Store: return of(operand(term, 0));
        case TermKind::Unary: return own.op == Op::Not ? Variety() : of(operand(term, 0));
        default: return {};
        }
    }

    Variety passed(TermRef parameter) {
        Variety found;
        for (const TermRef given : model_->sources_of(parameter)) {
            Variety one = of(given);
            if (one.values > 1 && !one.change && !is_in_constructor(parameter)) {
                const std::span<const TermRef> users = users_->of(given);
                const auto call = std::ranges::find_if(users, [&](TermRef user) {
                    return std::ranges::count(linked_->targets_of(user), linked_->index.function_of(parameter)) > 0;
                });
                if (call != users.end() && !is_traced(*call)) one.change = *call;
            }
            found = larger(found, one);
        }
        return found;
    }

    /// The statement that stores a term in an attribute or a global of some name.
    TermRef store_of(TermRef given, ir::Symbol name) const {
        for (const TermRef user : users_->of(given)) {
            const Term& own = linked_->index[user];
            // A function's exports span all of it.
            const bool is_global =
                own.kind == TermKind::SetVariable && own.span.begin >= linked_->index[given].span.begin;
            if (own.name == name && (own.kind == TermKind::SetAttribute || is_global)) return user;
        }
        return {};
    }

    Variety stored(TermRef read) {
        Variety found;
        for (const TermRef given : sources_->of(read)) {
            if (!given) continue;
            const TermRef store = store_of(given, linked_->index[read].name);
            const bool is_initial = is_in_constructor(store ? store : given);
            if (is_initial && !per_instance_) continue;
            Variety one = of(given);
            // What is stored once has one value, whatever it is computed from.
            if (store) one.values = is_initial ? one.values : std::min(one.values, model_->runs(store));
            if (store && !is(given, TermKind::Update)) one.change = store;
            one.is_per_instance = is_initial;
            const bool is_reset = value(read).is(ValueKind::List) && store && one.values <= 1 && !is_initial;
            one.is_trimmed = one.is_trimmed || (is_reset && is_frequent(store));
            found = larger(found, one);
        }
        return found;
    }

    bool is_frequent(TermRef term) const {
        return is_traced(term) ||
               linked_->regions[linked_->index.region_of(term).index].heat.level != facts::Heat::Cold;
    }

    Variety updated(TermRef update) {
        const TermRef old = operand(update, 0);
        if (!value(update).is(ValueKind::List)) return of(old);
        if (appends(update) && !old && !is_in_constructor(update))
            return {.values = model_->runs(update), .change = update};
        Variety found = of(old);
        found.is_trimmed = found.is_trimmed || (!appends(update) && is_frequent(update));
        return found;
    }

    /// The items of what a loop runs over.
    Variety items_of(TermRef iterable) {
        if (!iterable || --budget_ < 0) return {};
        if (is(iterable, TermKind::Gather)) return of(operand(iterable, 2));
        facts::Sources results;
        facts::add_results(*linked_, iterable, results);
        if (!results.empty() && linked_->index[results[0]].op == Op::Generator) return any_of(results);
        const Value collate = linked_->store.item(value(iterable), 1);
        if (value(iterable).is(ValueKind::Loader) && collate.is(ValueKind::Function))
            return collated(FunctionRef(collate.definition));
        if (linked_->api(iterable) != nullptr) return items_of(sources_->operand(iterable, 0));
        const std::vector<TermRef> earlier = sources_->of(iterable);
        return earlier.size() == 1 ? items_of(earlier[0]) : Variety();
    }

    Variety collated(FunctionRef collate) const {
        Variety found;
        each_term(*linked_, collate, [&](TermRef term, const Term&) {
            if (pads_to_longest(term)) found = {.values = model_->runs(path_.back()), .change = term};
        });
        return found;
    }

    bool pads_to_longest(TermRef call) const {
        if (linked_->terms[call.index].api == library::pad_to_longest) return true;
        const TermRef padding = value(call).text == "Encoded" ? sources_->keyword(call, "padding") : TermRef();
        return truth_of(*model_, padding) == true && value(padding).text != "max_length" &&
               !sources_->keyword(call, "pad_to_multiple_of");
    }

    Variety element(TermRef term) {
        const Value& item = value(path_.size() > 1 ? path_[path_.size() - 2] : term);
        if (is_traced(term) || builds_traced_module(term)) return {};
        if (!item.is(ValueKind::Number) && !item.is(ValueKind::String)) return items_of(operand(term, 0));
        const cost::Count trips = linked_->costs->regions[linked_->index.region_of(term).index].trips;
        return {.values = trips.value, .is_bounded = !sources_->of(term).empty()};
    }

    /// The parts that such a loop makes share one graph.
    bool builds_traced_module(TermRef term) const {
        const facts::ClassRef owner = linked_->classes.owner(linked_->index.function_of(term));
        return owner && is_in_constructor(term) &&
               model_->route(linked_->classes.method(owner, ir::Symbol("forward"))) != nullptr;
    }

    /// An item of a tuple, or the length of one axis.
    Variety part(TermRef whole, std::optional<std::int64_t> position) {
        const Variety found = of(whole);
        return !value(whole).is(ValueKind::Shape) || (position && found.axis == *position) ? found : Variety();
    }

    Variety subscript(TermRef term) {
        const TermRef whole = operand(term, 0);
        const TermRef key = operand(term, 1);
        if (value(whole).is(ValueKind::Shape)) return part(whole, value(key).integer());
        if (value(whole).is(ValueKind::List) && is(key, TermKind::Slice)) return {.is_trimmed = true};
        if (value(whole).is_tensor()) return sliced(term);
        if (!value(whole).is(ValueKind::Dict) || !value(key).text) {
            const cost::Size length = cost::Sizes(*sources_).extent(whole);
            return length && !value(term).is_tensor() ? at_most(of(key), length->value) : Variety();
        }
        Variety found;
        for (const TermRef change : sources_->of(whole)) {
            if (!is(change, TermKind::Store) || value(operand(change, 1)).text != value(key).text) continue;
            Variety one = of(operand(change, 2));
            one.change = change;
            found = larger(found, one);
        }
        return found;
    }

    Variety sliced(TermRef term) {
        Variety found = of(operand(term, 0));
        for (std::size_t at = 1; at < linked_->index[term].count; ++at) {
            const TermRef key = operand(term, at);
            if (value(key).is_tensor() && value(key).may_be_mask()) return fresh(term);
            if (!is(key, TermKind::Slice)) {
                found.axis = -1;
                continue;
            }
            if (!operand(key, 0) && !operand(key, 1)) continue;
            // With both ends given, it is mostly a window of one length.
            if (operand(key, 0) && operand(key, 1)) return {};
            found = of_operands(key);
            found.axis = static_cast<int>(at) - 1;
        }
        return found;
    }

    Variety binary(TermRef term, Op op) {
        if (value(term).is(ValueKind::Bool)) return {};
        Variety found = of_operands(term);
        const auto divisor = cost::Sizes(*sources_).number(operand(term, 1));
        if (!value(term).is(ValueKind::Number) || (op != Op::Modulo && op != Op::FloorDivide)) return found;
        if (!divisor || divisor->value < 1) return {};
        if (op == Op::Modulo) return at_most(found, divisor->value);
        found.values = std::ceil(found.values / divisor->value);
        return found;
    }

    Variety drawn(TermRef call) {
        const std::string_view name = sources_->operation(call);
        const TermRef first = sources_->operand(call, 0);
        const auto low = value(first).integer(true);
        const auto high = value(sources_->operand(call, 1)).integer(true);
        if (name == "randint" && low && high) return at_most(fresh(call), static_cast<double>(*high - *low + 1));
        if (name != "choice") return fresh(call);
        const cost::Size length = cost::Sizes(*sources_).extent(first);
        return length ? at_most(fresh(call), length->value) : Variety();
    }

    Variety call(TermRef term) {
        const library::Api* const row = linked_->api(term);
        if (pads_to_longest(term)) return fresh(term);
        if (row == nullptr) return value(term).instance_of() ? Variety() : any_of(sources_->of(term));
        const TermRef first = sources_->operand(term, 0);
        if (value(term).is_tensor()) return shape_of_result(term, *row);
        if (row->effects.has(Effect::Random)) return drawn(term);
        if (row->result == Result::Length)
            return value(first).is_tensor() && of(first).axis != 0 ? Variety() : of(first);
        if (sources_->operation(term) == "numel") return of(first);
        if (row->result == Result::Shape) {
            const TermRef axis = sources_->operand(term, 1);
            return !axis || value(axis).integer() == of(first).axis ? of(first) : Variety();
        }
        const bool reads = value(first).is_tensor() && row->effects.has(Effect::ReadBack);
        if (reads || row->effects.has(Effect::Clock)) return fresh(term);
        const bool is_plain = value(term).is(ValueKind::Number) || value(term).is(ValueKind::String);
        return is_plain && !value(first).is_tensor() ? of_operands(term) : Variety();
    }

    Variety shape_of_result(TermRef call, const library::Api& row) {
        const TermRef first = sources_->operand(call, 0);
        if (value(call).rank == 0) return {};
        if (row.tags.has(Tag::Join))
            return is(first, TermKind::Collection) && !row.tags.has(Tag::Stack) ? of_operands(first) : Variety();
        if (row.result == Result::Module) return of(operand(call, 1));
        if (sources_->operation(call) == "interpolate") {
            const TermRef size = sources_->keyword(call, "size");
            return of(size ? size : sources_->operand(call, 1));
        }
        if (!row.tags.has(Tag::Factory)) {
            const bool keeps_axes = row.tags.has(Tag::Elementwise) || row.result == Result::Moved;
            return keeps_axes && value(first).is_tensor() ? of(first) : Variety();
        }
        // The sizes are one tuple, or else the leading arguments.
        std::vector<TermRef> sizes;
        for (std::size_t at = 0; const TermRef given = sources_->operand(call, at); ++at) {
            if (row.tags.has(Tag::Reshape) && !is(first, TermKind::Collection)) sizes.push_back(given);
            if (is(given, TermKind::Collection)) facts::add_operands(*linked_, given, sizes);
        }
        Variety found;
        for (std::size_t at = 0; at < sizes.size(); ++at) {
            Variety one = of(sizes[at]);
            one.axis = static_cast<int>(at);
            found = larger(found, one);
        }
        return found;
    }

    const Model* model_;
    const Linked* linked_;
    const cost::Sources* sources_;
    Users* users_;
    bool per_instance_;
    std::vector<TermRef> path_;
    int budget_ = 300;
};

}  // namespace

Variety variety_of(const Model& model, Users& users, TermRef term, bool per_instance) {
    return Search(model, users, per_instance).of(term);
}

}  // namespace gpucheck::compiled
