#include "engine/cache/records.h"

#include <memory>

#include "analyzer/ir/dump.h"
#include "engine/files/files.h"
#include "frontends/clang/wire.h"
#include "rules/registry.h"
#include "tests/fuzz/targets.h"

namespace gpucheck::fuzz {
namespace {

namespace cpp = frontends::cpp;

constexpr const char* path = "/project/a.py";
constexpr const char* program = R"(import torch
class Net(torch.nn.Module):
    size = 4
    @torch.no_grad()
    def forward(self, x, n=2):
        for _ in range(n): x = x.cuda()  # again
        return x
)";

const engine::Members& members() {
    static const engine::Members all = [] {
        const auto member = std::make_shared<engine::Member>(path, "/project", program, nullptr);
        member->summarize(engine::Keep::Trees);
        return engine::Members{{path, member}};
    }();
    return all;
}

const engine::Member& member() { return *members().at(path); }

engine::Inspection an_inspection() {
    const findings::Place place{member().document()->file(), {0, 6}};
    return {.items = {{.rule = &rules::all().front(),
                       .place = place,
                       .message = "slow",
                       .chain = {{place, "here"}},
                       .fix = findings::Fix{.edits = {{place.span, "new"}}}}},
            .comments = {place.span},
            .problems = {{.path = path, .message = "lost", .position = place.begin()}}};
}

void check_wire(std::string_view input) {
    if (const auto request = cpp::decode_request(input))
        require(cpp::decode_request(cpp::encode(*request)).has_value(), "a request can be sent again");
    const auto reply = cpp::decode_reply(input, member().document()->source());
    if (!reply) return;
    const auto again = cpp::decode_reply(cpp::encode(*reply), reply->tree.source);
    require(again && ir::dump(again->tree.root()) == ir::dump(reply->tree.root()), "a tree survives the wire");
}

}  // namespace

void write_record_seeds(const std::string& folder) {
    const auto write = [&](const char* name, const std::string& bytes) { engine::write_file(folder + name, bytes); };
    const ir::Tree& tree = member().analysis(true)->programs.trees.front();
    write("/request", cpp::encode(cpp::Request{tree.source, "/project", {{"/include"}, {"a.h"}, {"-DA=1"}}}));
    write("/reply", cpp::encode(cpp::Reply{tree, {"/include/a.h"}}));
    write("/digest", engine::to_record(member().digest()));
    write("/analysis", engine::to_record(*member().analysis(true)));
    write("/memo", engine::to_record(engine::Memo{.dropped = {path}, .inspections = {{path, "record"}}}));
    write("/inspection", engine::to_record(an_inspection()));
}

void records(std::string_view input) {
    check_wire(input);
    if (const auto digest = engine::read_digest(input))
        require(engine::read_digest(engine::to_record(*digest)).has_value(), "a summary can be stored again");
    engine::read_analysis(input);
    engine::read_memo(input);
    engine::read_inspection(input, members());
}

}  // namespace gpucheck::fuzz
