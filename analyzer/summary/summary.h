#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analyzer/facts/evidence.h"
#include "analyzer/ir/kinds.h"
#include "analyzer/ir/source.h"
#include "analyzer/ir/symbol.h"

namespace gpucheck::facts {

using TermId = ir::Id<struct TermTag>;
using RegionId = ir::Id<struct RegionTag>;
using FunctionId = ir::Id<struct FunctionTag>;
using ClassId = ir::Id<struct ClassTag>;

/// One step in the flow of values. Local variables are resolved away: reading one is the term that last bound it.
/// Brackets list the operands, of which one marked `?` may be absent.
enum class TermKind : std::uint8_t {
    Unknown,       ///< [operand...] that anything may happen to
    Literal,       ///< op and name, as in the IR
    Format,        ///< [operand...]; the name is the start of the text
    Parameter,     ///< name; detail: its position
    Variable,      ///< name, from outside the function; detail: the function that owns it, if any does
    Import,        ///< name: the module [member: Literal?]
    Function,      ///< detail: which
    Class,         ///< detail: which
    Type,          ///< name: a C++ type; detail: its flags
    Bind,          ///< [value, type?]: the local `name` is assigned. With op Is, a test has shown the type.
    Merge,         ///< [value...]: any of them. With op While, the head of a loop: [on entry, from the last pass].
                   ///< With op Or, a conditional expression; detail: its test.
    Update,        ///< [old?, call]: a variable after a method was called on it
    Write,         ///< [old?, call]: a variable after a call was given its address; detail: which argument
    Store,         ///< [old?, key, value]: a container after an item was assigned
    Attribute,     ///< name [object]
    Index,         ///< [object, index...]
    Slice,         ///< [bound?...]
    Call,          ///< [callee, argument...]
    Method,        ///< name [receiver, argument...]
    Launch,        ///< [kernel, argument...]
    Keyword,       ///< name [value]
    Splat,         ///< op [value]
    Unary,         ///< op [operand]
    Binary,        ///< op [left, right]; detail 1 for an augmented assignment
    Collection,    ///< op [item...]; a Dict's keys and values alternate
    Gather,        ///< op [iterable, key?, item]: a comprehension
    Count,         ///< [start, stop, step?]: what a counting `for` or `while` runs through
    Element,       ///< [iterable]: a loop's variable
    Unpack,        ///< [sequence]; detail: the position, or none after a star
    Test,          ///< [value], used as a condition
    SetAttribute,  ///< name [object, value]
    SetVariable,   ///< name [value]; detail as for Variable
    Return,        ///< [value]; op Generator for a yield
};

struct Term {
    TermKind kind = TermKind::Unknown;
    ir::Op op = ir::Op::None;
    std::uint16_t count = 0;
    std::uint32_t first = 0;
    ir::Symbol name;
    std::uint32_t detail = UINT32_MAX;
    RegionId region;
    ir::Span span;
};

/// Why the code in a branch seldom runs.
enum class Guard : std::uint8_t {
    None,
    Periodic,  ///< `step % 100 == 0`
    Once,      ///< The first or last pass, a lazy initialisation, or the way out of a loop.
    Flag,      ///< A debugging or logging switch.
    Error,
};

/// What the names in a loop's header suggest that it runs over. It counts only where values do not show that.
enum class LoopHint : std::uint8_t { None, Rounds, Parts, Batches, Steps, Time, Samples, Doubling, OnePass };

enum class RegionKind : std::uint8_t { Function, Loop, Guarded, Scope };

/// A stretch of a function that runs more or less often than what is round it, or in another context.
struct Region {
    RegionKind kind = RegionKind::Function;
    Guard guard = Guard::None;
    LoopHint hint = LoopHint::None;
    Evidence evidence = Evidence::Inferred;  ///< For the guard.
    RegionId parent;
    FunctionId function;
    /// A loop's iterable or Count, a scope's manager, a periodic guard's counter, or the switch that a guard tests.
    TermId term;
    ir::Span span;  ///< Its header.
};

/// Code that runs only for one outcome of a test: an arm of an `if`, or what follows one whose body leaves the block.
struct Branch {
    TermId condition;
    bool outcome = true;
    bool is_arm = true;
    RegionId region;  ///< Of the test.
    ir::Span test;
    ir::Span span;
};

struct Parameter {
    ir::Symbol name;
    ir::Flags flags;
    TermId term;
    TermId type;
    TermId fallback;  ///< The default value.
};

/// A function or lambda. The first of a summary is the file's own top level.
struct Function {
    ir::Symbol name;
    ir::Flags flags;  ///< Static marks a static method.
    bool is_property = false;
    bool is_class_method = false;
    FunctionId parent;
    ClassId owner;
    RegionId region;
    TermId begin;
    TermId end;
    TermId result_type;
    std::vector<Parameter> parameters;
    std::vector<TermId> decorators;
};

struct Field {
    ir::Symbol name;
    TermId value;
};

struct Class {
    ir::Symbol name;
    std::vector<TermId> bases;
    std::vector<Field> fields;  ///< What the body assigns or declares, in order. Methods name their owner instead.
};

struct Import {
    ir::Symbol module;  ///< With a relative import's dots, or an #include's path.
    ir::Symbol member;  ///< May be `*`.
};

/// All that linking needs to know of one unit. It depends on that unit's text and path alone.
struct Summary {
    std::string path;
    ir::Language language = ir::Language::Python;
    bool is_test = false;
    bool is_script = false;  ///< Its top level does work, or has a main guard; or it defines `main` in C++.
    bool mentions_gpu = false;
    bool chooses_gpu = false;  ///< It does more than follow the devices of the tensors that it has.
    std::vector<Import> imports;
    std::vector<Function> functions;
    std::vector<Class> classes;
    std::vector<Region> regions;
    std::vector<Branch> branches;
    std::vector<Term> terms;
    std::vector<TermId> operands;

    std::span<const TermId> operands_of(const Term& term) const { return {operands.data() + term.first, term.count}; }
};

}  // namespace gpucheck::facts
