// A list of tuples, dicts or names: the numbers in them come from the device at once, and Python builds the items.

#include <algorithm>
#include <utility>

#include "fixers/vectorize/checks/hazards.h"
#include "fixers/vectorize/lift/lifter.h"

namespace gpucheck::fixers {

using namespace nest;

namespace {

bool is_column(Ref expr) {
    return expr->varies() &&
           (expr->is(Form::Read) || expr->is(Form::Index) || expr->is(Form::Fold) || expr->type.is_tensor());
}

std::string stem_of(Ref column, const Nest& nest) {
    if (column->is(Form::Index)) return nest.axis(column->number).name;
    if (!column->label.empty()) return column->label;
    return column->is(Form::Read) && !column->parts[0]->label.empty() ? column->parts[0]->label : "value";
}

}  // namespace

Code Lifter::listed_records(Ref fold) {
    const Ref record = fold->parts[1];
    require(!fold->varies() && record->varies());
    Refs columns;
    Refs shared;
    walk(record, [&](Ref part) {
        if (is_column(part)) columns.push_back(part);
        const bool waits = part->is(Form::Read) || (part->is(Form::Size) && contains(part, is_mask));
        if (!part->varies() && waits) shared.push_back(part);
        if (is_column(part) || part->is(Form::Read) || part->is(Form::Size)) return false;
        require(!part->type.is_tensor());
        // Python would compute only one of the arms.
        if (part->varies() && (part->is(Form::Select) || part->op == ir::Op::And || part->op == ir::Op::Or))
            require(is_harmless(*nest_, part, pool_->none()));
        return true;
    });

    // Counters alone would come back from the device as they went there.
    const auto is_counter = [](Ref column) { return column->is(Form::Index); };
    require(fold->parts.size() > 2 || !std::ranges::all_of(columns, is_counter));

    select(fold->rest(2), fold->folded);
    std::vector<std::string> stems;
    std::vector<std::string> variables;
    std::vector<std::string> sequences;
    std::map<Ref, Ref> replacements;
    for (const Ref column : columns) {
        require(column->type.sort != Sort::List || column->is(Form::Read));
        sequences.push_back(listed(pool_->make({.form = Form::Fold,
                                                .parts = {fold->parts[0], column},
                                                .folded = fold->folded,
                                                .reduction = Reduction::Append}))
                                .text);
    }
    for (const Ref number : shared) {
        require(is_number(number->type.sort) && fold->parts.size() == 2 &&
                !contains(record, [](Ref part) { return part->is(Form::Select); }));
        replacements[number] =
            pool_->outside(script_->name(lift(number).code, "number").text, {.type = number->type}, {}, -1);
    }
    for (const Ref column : columns) {
        stems.push_back(stem_of(column, *nest_));
        // Several variables called `value` would tell a reader nothing.
        require(std::ranges::count(stems, stems.back()) <= 2);
        variables.push_back(script_->new_name(stems.back()));
        replacements[column] = pool_->outside(variables.back(), {.type = column->type}, {}, -1);
    }
    const std::string items = sequences.size() == 1 ? sequences[0] : script_->builtin("zip", sequences).text;
    Code item = plain(pool_->substitute(record, std::move(replacements)));
    Script::shorten_locals(variables, stems, item);
    if (variables.size() > 1 && item.text == tuple_text(variables)) return script_->builtin("list", {items});
    return {"[" + item.as(Precedence::Conditional) + " for " + join(variables) + " in " + items + "]"};
}

}  // namespace gpucheck::fixers
