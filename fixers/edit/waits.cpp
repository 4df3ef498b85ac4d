#include "fixers/edit/waits.h"

#include <algorithm>
#include <array>
#include <string>

#include "fixers/edit/layout.h"

namespace gpucheck::fixers {
namespace {

using ir::Kind;
using ir::Node;

struct PythonWait {
    std::string_view package;
    std::string_view module;
    std::string_view call;
};

constexpr auto python_waits = std::to_array<PythonWait>({
    {"cupy", "cupy", ".cuda.Device().synchronize()"},
    {"numba", "numba.cuda", ".synchronize()"},
    {"pycuda", "pycuda.driver", ".Context.synchronize()"},
});

bool imports(const facts::Facts& facts, std::string_view start) {
    return std::ranges::any_of(facts.summary().imports,
                               [&](const facts::Import& import) { return import.module.str().starts_with(start); });
}

bool uses_library(const facts::Facts& facts, Node scope, std::string_view package) {
    return std::ranges::any_of(scope.subtree(), [&](Node node) { return facts.api_name(node).starts_with(package); });
}

std::optional<Statements> cpp_wait(const facts::Facts& facts) {
    const auto includes = [&](std::string_view header) {
        return facts.source().text().find(header) != std::string_view::npos;
    };
    if (facts.source().path().ends_with(".cu") || includes("cuda_runtime") || !facts.all(Kind::Launch).empty())
        return Statements{{"cudaDeviceSynchronize();"}};
    if (includes("torch/torch.h")) return Statements{{"if (torch::cuda::is_available()) torch::cuda::synchronize();"}};
    return std::nullopt;
}

}  // namespace

std::optional<Statements> device_wait(const facts::Facts& facts, Node at) {
    if (!facts.is_python()) return cpp_wait(facts);
    const bool has_torch = imports(facts, "torch");
    for (const PythonWait& wait : python_waits) {
        if (!imports(facts, wait.package) || (has_torch && !uses_library(facts, at.function_or_root(), wait.package)))
            continue;
        if (!uses_library(facts, facts.tree().root(), wait.module)) continue;
        if (auto statements = device_wait_in(wait.package, at)) return statements;
    }
    const std::optional<Spelling> torch =
        has_torch || imports(facts, "transformers") ? spell_module(at, "torch") : std::nullopt;
    if (!torch) return std::nullopt;
    return Statements{{"if " + torch->text + ".cuda.is_available():", "\t" + torch->text + ".cuda.synchronize()"},
                      torch->import};
}

std::optional<Statements> device_wait_in(std::string_view package, Node at) {
    const auto* const wait = std::ranges::find(python_waits, package, &PythonWait::package);
    const std::optional<Spelling> module = wait == python_waits.end() ? std::nullopt : spell_module(at, wait->module);
    if (!module) return std::nullopt;
    return Statements{{module->text + std::string(wait->call)}, module->import};
}

std::optional<Lines> lines_of(Node statement) {
    const ir::Source& source = *statement.tree().source;
    const ir::Span span = statement_span(statement);
    const auto spans_lines = [&](Node node) {
        return (node.is(Kind::Literal) || node.is(Kind::Format)) && !node.has(ir::Flag::Macro) &&
               node.text().find('\n') != std::string_view::npos;
    };
    if (std::ranges::any_of(statement.subtree(), spans_lines) || !comments_in(statement.tree(), span).empty())
        return std::nullopt;
    const std::string_view indentation = source.indentation(span.begin);
    Lines lines;
    for (std::uint32_t number = source.line_of(span.begin); number <= source.line_of(span.end - 1); ++number) {
        const ir::Span line = source.line(number);
        std::string_view text = source.text({std::max(line.begin, span.begin), std::min(line.end, span.end)});
        if (!lines.empty() && text.starts_with(indentation)) text.remove_prefix(indentation.size());
        lines.emplace_back(text);
    }
    return lines;
}

Lines lines_of(ir::Node node, const std::string& text) {
    const std::string_view indentation = node.tree().source->indentation(node.statement().span().begin);
    Lines lines;
    for (std::size_t begin = 0; begin <= text.size();) {
        const std::size_t end = std::min(text.find('\n', begin), text.size());
        std::string_view line = std::string_view(text).substr(begin, end - begin);
        if (line.ends_with('\r')) line.remove_suffix(1);
        if (begin > 0 && line.starts_with(indentation)) line.remove_prefix(indentation.size());
        lines.emplace_back(line);
        begin = end + 1;
    }
    return lines;
}

}  // namespace gpucheck::fixers
