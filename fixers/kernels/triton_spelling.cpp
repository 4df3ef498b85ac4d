#include "fixers/kernels/triton_spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "fixers/edit/imports.h"
#include "fixers/safety/rewrite.h"

namespace gpucheck::fixers {

using ir::Kind;
using ir::Node;

std::optional<findings::Fix> call_libdevice(const facts::Facts& facts, Node function) {
    const std::string call = fmt::format("libdevice.{}", function.name().str());
    Rewrite rewrite(facts, function, fmt::format("Call `{}`", call));
    const auto is_triton = [](Node import) { return import.child(0).name().str().starts_with("triton"); };
    const auto is_at_top = [&](Node import) { return is_triton(import) && !import.parent().parent(); };
    const auto binds_it = [&](Node import) {
        return is_at_top(import) && import.name() == "libdevice" &&
               import.text().find(".extra") != std::string_view::npos;
    };
    const std::vector<Node>& imports = facts.all(Kind::Import);
    if (std::ranges::none_of(imports, binds_it)) {
        // Where Triton is optional, an import at the top would fail without it.
        rewrite.refuse_if(is_bound(function, "libdevice") || std::ranges::none_of(imports, is_at_top));
        rewrite.edit(add_import(facts.tree(), "from triton.language.extra import libdevice"));
    }
    return rewrite.acts_on_gpu().keeps_to_torchscript().edit(replace(function, call)).finish();
}

std::optional<findings::Fix> wrap_grid(const facts::Facts& facts, Node size) {
    const bool is_enclosed = size.has(ir::Flag::Parenthesized);
    return Rewrite(facts, size, "Make the grid a tuple")
        .acts_on_gpu()
        .keeps_to_torchscript()
        .edit(surround(size, is_enclosed ? "" : "(", is_enclosed ? "," : ",)"))
        .finish();
}

}  // namespace gpucheck::fixers
