#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "analyzer/compiled/compiled.h"
#include "analyzer/cost/model.h"
#include "analyzer/link/linked.h"

namespace gpucheck::compiled {

using facts::FunctionRef;
using facts::Linked;
using facts::TermRef;

/// A place where something is compiled.
struct Site {
    enum class Form : std::uint8_t { Wrapper, InPlace, Decorator, Framework };
    Form form = Form::Wrapper;
    TermRef term;
    TermRef target;  ///< What it is given. Absent for a decorator.
    std::vector<FunctionRef> roots;
    bool is_whole = false;       ///< `fullgraph=True`
    bool is_static = false;      ///< `dynamic=False`
    std::vector<TermRef> calls;  ///< Of a wrapper, those that are seen.
};

/// How tracing reaches a function.
struct Route {
    std::uint32_t site = 0;
    TermRef call;  ///< Absent for a root.
    bool is_certain = true;
};

struct Bypassed {
    TermRef site;
    Bypass::How how = Bypass::How::Dropped;
    TermRef instead;
    bool never_runs = true;
};

struct Pinned {
    TermRef change;
    TermRef use;
    Pin pin = Pin::Attribute;
    double values = 0;
};

/// What one program has set in Dynamo's configuration.
struct Configuration {
    library::Switches switches;
    std::vector<ir::Symbol> listed_outputs;  ///< The last part of each name.
};

/// All that is known of a project's compiled code. With no site, it takes one pass over the terms.
struct Model {
    explicit Model(const Linked& project);

    const Route* route(FunctionRef function) const;
    /// Whether tracing gets to a place of a function, by its branches: for sure, never, or perhaps (nothing).
    std::optional<bool> reaches(FunctionRef function, ir::Span span) const;
    bool is_traced(TermRef term) const;
    /// The terms whose value a term passes on. A traced function's parameter has only what compiled calls give it.
    std::vector<TermRef> sources_of(TermRef term) const;
    const Configuration& configuration(FunctionRef function) const;
    /// How often a term runs in one run of its program.
    double runs(TermRef term) const;

    const Linked* linked;
    std::vector<Site> sites;
    std::vector<FunctionRef> barriers;                        ///< Functions that tracing is kept out of. In order.
    std::map<FunctionRef, Route> routes;                      ///< Of each traced function.
    std::unordered_map<std::uint32_t, Configuration> chosen;  ///< By program.
    std::unordered_map<std::uint32_t, std::uint32_t> built;   ///< By class: the calls that make an instance.
    /// By the number of a branch in the cost model, for traced functions: whether it is taken, where that is settled.
    std::unordered_map<std::uint32_t, bool> settled;
    std::multimap<FunctionRef, ir::Span> skipped;         ///< Parts of expressions that a settled test passes over.
    std::map<FunctionRef, std::vector<TermRef>> entries;  ///< The calls by which tracing enters, where all are known.
    std::vector<Bypassed> bypassed;
    std::vector<Pinned> pinned;
};

/// Calls `visit(ref, term)` for each term of a function.
template <typename Visit>
void each_term(const Linked& linked, FunctionRef function, Visit visit) {
    const facts::Unit& unit = linked.index.unit(function);
    for (facts::TermId id = linked.index[function].begin; id < linked.index[function].end; ++id.index)
        visit(unit.ref(id), unit.term(id));
}

/// The same for the Python code, tests aside, of the programs that compile something.
template <typename Visit>
void each_term(const Model& model, Visit visit) {
    for (const facts::Unit& unit : model.linked->index.units) {
        if (!unit.is_python() || unit.summary->is_test || !model.chosen.contains(unit.program)) continue;
        for (facts::TermId id(0); id.index < unit.summary->terms.size(); ++id.index) visit(unit.ref(id), unit.term(id));
    }
}

// The steps, in order.
void find_sites(Model& model);
void find_bypasses(Model& model);
void find_pins(Model& model);

}  // namespace gpucheck::compiled
