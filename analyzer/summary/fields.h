#pragma once

#include "analyzer/ir/archive.h"
#include "analyzer/summary/summarize.h"

// What an archive holds of a summary. A member that is missing here is lost in the cache.
namespace gpucheck::facts {

void fields(auto& io, ir::Is<Term> auto& r) { io(r.kind, r.op, r.count, r.first, r.name, r.detail, r.region, r.span); }
void fields(auto& io, ir::Is<Region> auto& r) {
    io(r.kind, r.guard, r.hint, r.evidence, r.parent, r.function, r.term, r.span);
}
void fields(auto& io, ir::Is<Branch> auto& r) { io(r.condition, r.outcome, r.is_arm, r.region, r.test, r.span); }
void fields(auto& io, ir::Is<Parameter> auto& r) { io(r.name, r.flags, r.term, r.type, r.fallback); }
void fields(auto& io, ir::Is<Function> auto& r) {
    io(r.name, r.flags, r.is_property, r.is_class_method, r.parent, r.owner, r.region, r.begin, r.end, r.result_type,
       r.parameters, r.decorators);
}
void fields(auto& io, ir::Is<Field> auto& r) { io(r.name, r.value); }
void fields(auto& io, ir::Is<Class> auto& r) { io(r.name, r.bases, r.fields); }
void fields(auto& io, ir::Is<Import> auto& r) { io(r.module, r.member); }
void fields(auto& io, ir::Is<Summary> auto& r) {
    io(r.path, r.language, r.is_test, r.is_script, r.mentions_gpu, r.chooses_gpu, r.imports, r.functions, r.classes,
       r.regions, r.branches, r.terms, r.operands);
}
void fields(auto& io, ir::Is<Local> auto& r) { io(r.term_of, r.region_of, r.node_of_term, r.node_of_function); }

}  // namespace gpucheck::facts
