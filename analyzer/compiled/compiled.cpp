#include "analyzer/compiled/compiled.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/compiled/constants.h"
#include "analyzer/compiled/model.h"

namespace gpucheck::compiled {
namespace {

using ir::Kind;
using ir::Node;
using ir::Op;

const Model& model_of(const Facts& facts) { return *facts.linked().compiled; }

/// The innermost node that spans a term of this unit, or none for a term of another.
Node node_of(const Facts& facts, TermRef term) {
    const ir::Location place = facts.linked().index.locate(term);
    if (place.unit != facts.locate({}).unit) return {};
    Node found;
    for (const Node node : facts.tree().root().subtree()) {
        if (node.span().contains(place.span) && !node.is(Kind::Block)) found = node;
    }
    return found;
}

bool raises(Node block) { return block.is(Kind::Block) && block.children().back().is(Kind::Jump, Op::Raise); }

/// Whether a part of an expression or a statement is traced when the whole is: for sure, never, or perhaps (nothing).
std::optional<bool> enters(const Facts& facts, Node whole, Node part) {
    if (whole.is(Kind::Handler) || whole.is(Kind::Jump, Op::Raise) || (whole.is(Kind::If) && raises(part)))
        return false;
    if (whole.is(Kind::Assert)) return part == whole.condition();
    const bool is_chain = whole.is(Kind::Binary, Op::And) || whole.is(Kind::Binary, Op::Or);
    if ((!is_chain && !whole.is(Kind::Conditional)) || part == whole.child(0)) return true;
    const std::optional<bool> holds = outcome_while_traced(facts, whole.child(0));
    if (!holds) return std::nullopt;
    return *holds == (is_chain ? whole.op() == Op::And : part == whole.body());
}

bool calls_itself(const Linked& linked, TermRef call, const Site& site) {
    bool found = false;
    for (const FunctionRef method : linked.targets_of(call)) {
        each_term(linked, method, [&](TermRef ref, const facts::Term& term) {
            const bool runs_root =
                std::ranges::find_first_of(linked.targets_of(ref), site.roots) != linked.targets_of(ref).end();
            found = found || (runs_root && term.kind == facts::TermKind::Call);
        });
    }
    return found;
}

}  // namespace

std::optional<bool> outcome_while_traced(const Facts& facts, Node condition) {
    return truth_of(model_of(facts), facts.term(condition));
}

std::optional<Trace> trace_of(const Facts& facts, Node node) {
    const Model& model = model_of(facts);
    const Route* const route = model.route(facts.function(node));
    const std::optional<bool> reached = route != nullptr ? model.reaches(facts.function(node), node.header()) : false;
    if (route == nullptr || reached == false) return std::nullopt;
    const Site& site = model.sites[route->site];
    const bool is_hook = site.form == Site::Form::Framework && !site.target;
    Trace trace{.is_whole = site.is_whole,
                .is_certain = route->is_certain && reached == true,
                .is_root = !route->call && !is_hook,
                .switches = model.configuration(facts.function(node)).switches};
    for (Node part = node; part.parent() && !part.parent().is(Kind::Function); part = part.parent()) {
        const std::optional<bool> entered = enters(facts, part.parent(), part);
        if (entered == false) return std::nullopt;
        trace.is_certain = trace.is_certain && entered == true;
    }
    const auto targets_before = [&](library::Minor release) {
        return facts.settings().targets_before({release.major_number, release.minor_number});
    };
    if (trace.is_whole && !targets_before(library::whole_graphs_capture))
        trace.switches |= {library::Switch::Scalars, library::Switch::Shapes};
    if (targets_before(library::numpy_is_traced)) trace.switches |= library::Switch::NoNumpy;
    return trace;
}

std::vector<Node> traced_functions(const Facts& facts) {
    const auto& routes = model_of(facts).routes;
    const facts::Unit& unit = facts.linked().index.units[facts.locate({}).unit.index];
    const FunctionRef end(unit.first_function + unit.summary->functions.size());
    std::vector<Node> found;
    for (auto at = routes.lower_bound(FunctionRef(unit.first_function)); at != routes.end() && at->first < end; ++at)
        found.push_back(facts.definition(at->first).function);
    return found;
}

std::vector<facts::Cause> why_traced(const Facts& facts, Node node) {
    constexpr std::size_t longest = 12;
    const Model& model = model_of(facts);
    const facts::Index& index = facts.linked().index;
    std::vector<facts::Cause> chain;
    FunctionRef function = facts.function(node);
    const Route* route = model.route(function);
    if (route == nullptr) return chain;
    const Site& site = model.sites[route->site];
    for (; route->call && chain.size() < longest; route = model.route(function)) {
        const std::string_view name = index[function].name ? index[function].name.str() : "lambda";
        chain.push_back({index.locate(route->call), fmt::format("`{}` is called here", name)});
        function = index.function_of(route->call);
    }
    // A bare name has no place of its own.
    const bool is_bare = site.form == Site::Form::Decorator && index[site.term].count == 0;
    chain.push_back({is_bare || index[site.term].kind == facts::TermKind::Bind
                         ? index.locate(index.region_of(site.roots[0]))
                         : index.locate(site.term),
                     site.is_whole ? "compiled here, as one whole graph" : "compiled here"});
    std::ranges::reverse(chain);
    return chain;
}

bool is_listed_output(const Facts& facts, Node call) {
    return facts.function(call) &&
           std::ranges::count(model_of(facts).configuration(facts.function(call)).listed_outputs,
                              call.callee().name()) > 0;
}

std::vector<Bypass> bypasses(const Facts& facts) {
    const Model& model = model_of(facts);
    const Linked& linked = facts.linked();
    std::vector<Bypass> found;
    for (const Bypassed& one : model.bypassed) {
        const Node call = node_of(facts, one.site);
        if (!call) continue;
        const Site& site = *std::ranges::find(model.sites, one.site, &Site::term);
        Bypass& bypass = found.emplace_back(Bypass{.call = call, .how = one.how});
        if (!one.instead) continue;
        bypass.instead = linked.index.locate(one.instead);
        if (linked.index[one.instead].kind == facts::TermKind::Method) bypass.method = linked.index[one.instead].name;
        bypass.calls_itself = calls_itself(linked, one.instead, site);
        bypass.is_pretrained = bypass.method && linked.targets_of(one.instead).empty();
    }
    return found;
}

std::vector<Recompile> recompiles(const Facts& facts) {
    const facts::Index& index = facts.linked().index;
    std::vector<Recompile> found;
    for (const Pinned& one : model_of(facts).pinned) {
        const Node change = node_of(facts, one.change);
        if (change) found.push_back({change, index.locate(one.use), index[one.use].name, one.pin, one.values});
    }
    return found;
}

}  // namespace gpucheck::compiled
