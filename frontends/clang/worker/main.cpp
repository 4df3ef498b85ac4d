#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include <span>
#include <string_view>

#include "analyzer/ir/dump.h"
#include "frontends/clang/worker/parse.h"

namespace gpucheck::frontends::cpp {
namespace {

int fail(const llvm::Twine& message) {
    llvm::errs() << message << "\n";
    return 2;
}

int answer_request() {
    const auto input = llvm::MemoryBuffer::getSTDIN();
    const std::optional<Request> request = input ? decode_request((*input)->getBuffer()) : std::nullopt;
    if (!request) return fail("the request is damaged or from another version; reinstall the program");
    llvm::Expected<Reply> reply = parse_here(*request, false);
    if (!reply) return fail(llvm::toString(reply.takeError()));
    llvm::outs() << encode(*reply);
    return 0;
}

/// For working on the frontend: Clang's errors, the IR and what was lost. The current folder is the project's root.
int dump(const std::string& path, bool one_line) {
    const auto input = llvm::MemoryBuffer::getFile(path);
    llvm::SmallString<256> root;
    if (!input || llvm::sys::fs::current_path(root)) return fail("cannot read " + path);
    const auto source = std::make_shared<const ir::Source>(path, (*input)->getBuffer().str());
    llvm::Expected<Reply> reply = parse_here({.source = source, .root = root.str().str()}, true);
    if (!reply) return fail("cannot parse " + path + ": " + llvm::toString(reply.takeError()));
    for (const ir::Node node : reply->tree.root().children()) {
        llvm::outs() << (one_line ? ir::dump_line(node) + "\n" : ir::dump(node));
    }
    for (const ir::Problem& problem : reply->tree.problems) {
        llvm::outs() << "problem @" << source->line_of(problem.span.begin) << ": " << problem.message << "\n";
    }
    return 0;
}

int run(std::span<char*> arguments) {
    const std::string_view mode = arguments.size() > 1 ? arguments[1] : "";
    if (mode == "--request" && arguments.size() == 2) return answer_request();
    if ((mode == "--dump" || mode == "--dump-lines") && arguments.size() == 3)
        return dump(arguments[2], mode != "--dump");
    return fail("This is gpu-code-checker's parser for C++ and CUDA. Run gpu-code-checker instead.");
}

}  // namespace
}  // namespace gpucheck::frontends::cpp

int main(int count, char** arguments) {
    return gpucheck::frontends::cpp::run({arguments, static_cast<std::size_t>(count)});
}
