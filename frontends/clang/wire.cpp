#include "frontends/clang/wire.h"

#include <cstdint>
#include <utility>

#include "analyzer/ir/archive.h"

namespace gpucheck::frontends::cpp {
namespace {

constexpr std::uint32_t layout_version = 2;
constexpr auto last_kind = static_cast<std::uint32_t>(ir::Kind::Opaque);
constexpr auto last_op = static_cast<std::uint32_t>(ir::Op::Nonlocal);
constexpr auto last_flag = static_cast<std::uint32_t>(ir::Flag::Volatile);
/// Changes by itself when the IR gains a kind, an op or a flag.
constexpr std::uint32_t version = layout_version << 24U | last_kind << 16U | last_op << 8U | last_flag;

}  // namespace

std::string encode(const Request& request) {
    const CompileFlags& flags = request.flags;
    return ir::pack(version, request.source->path(), request.source->text(), request.root, flags.include_folders,
                    flags.forced_includes, flags.macros);
}

std::optional<Request> decode_request(std::string_view bytes) {
    std::uint32_t written_by = 0;
    std::string path;
    std::string text;
    Request request;
    CompileFlags& flags = request.flags;
    if (!ir::unpack(ir::ArchiveReader(bytes), written_by, path, text, request.root, flags.include_folders,
                    flags.forced_includes, flags.macros) ||
        written_by != version)
        return std::nullopt;
    request.source = std::make_shared<const ir::Source>(std::move(path), std::move(text));
    return request;
}

std::string encode(const Reply& reply) { return ir::pack(version, reply.tree, reply.headers); }

std::optional<Reply> decode_reply(std::string_view bytes, std::shared_ptr<const ir::Source> source) {
    std::uint32_t written_by = 0;
    Reply reply;
    if (!ir::unpack(ir::ArchiveReader(bytes, source->text().size()), written_by, reply.tree, reply.headers) ||
        written_by != version)
        return std::nullopt;
    reply.tree.source = std::move(source);
    return reply;
}

}  // namespace gpucheck::frontends::cpp
