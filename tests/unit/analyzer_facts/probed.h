#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/facts/facts.h"
#include "analyzer/summary/fields.h"
#include "frontends/python/parse.h"

namespace gpucheck::facts {

using Files = std::vector<std::pair<std::string, std::string>>;

/// Links some files, and answers questions about the argument of the one call of `probe` in them.
class Probed {
public:
    explicit Probed(const Files& files) {
        std::vector<const Summary*> summaries;
        for (const auto& [path, text] : files) {
            trees_.push_back(frontends::python::parse(std::make_shared<ir::Source>(path, text)));
            Summarized& own = summarized_.emplace_back(summarize(trees_.back()));
            const std::string bytes = ir::pack(std::exchange(own.summary, {}));
            ir::unpack(ir::ArchiveReader(bytes), own.summary);
            summaries.push_back(&own.summary);
        }
        projects_.push_back(link(summaries, {}, [](const Job& first, const Job& second) {
            second();
            first();
        }));
        for (std::size_t at = 0; at < files.size(); ++at) {
            const Facts& facts = facts_.emplace_back(projects_[0], ir::UnitId(at), trees_[at], summarized_[at].local,
                                                     [this](ir::UnitId other) { return &facts_[other.index]; });
            for (const ir::Node call : facts.all(ir::Kind::Call)) {
                if (call.callee().name() != "probe") continue;
                home_ = &facts;
                node_ = call.positional(0);
            }
        }
    }
    explicit Probed(const std::string& text) : Probed(Files{{"a.py", text}}) {}

    const Facts& facts() const { return *home_; }
    ir::Node node() const { return node_; }
    const Value& value() const { return home_->value(node_); }
    Heat heat() const { return home_->heat(node_); }
    std::size_t chain() const { return home_->why_hot(node_).size(); }
    bool always(Context context) const { return home_->always(node_, context); }
    Evidence heat_evidence() const { return home_->heat_evidence(node_); }
    Evidence reach_evidence() const { return home_->reach_evidence(node_); }
    Effects effects() const { return home_->effects(node_); }
    bool acts_as(Tag tag) const { return home_->acts_as(node_, tag); }
    std::string_view argument(std::string_view name) const { return home_->argument(node_, name).text(); }
    const Program& program() const { return home_->program(); }
    Sinks sinks() const { return home_->sinks(node_); }

private:
    std::deque<ir::Tree> trees_;
    std::deque<Summarized> summarized_;
    std::deque<Project> projects_;
    std::deque<Facts> facts_;
    const Facts* home_ = nullptr;
    ir::Node node_;
};

}  // namespace gpucheck::facts
