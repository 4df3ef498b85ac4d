#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/verify/runner.h"

namespace gpucheck::runtime::verify {

/// What the versions of one program share: their sandbox, their clocks and the files that have been read.
class Session {
public:
    /// The first program is the original.
    Session(const Settings& settings, const std::vector<Program>& programs);

    const Stage& stage() const { return stage_; }
    /// Turns what a runner saw, and the files in the sandbox, into results that do not tell one version from another.
    Run collect(Observed observed, const Program& program, Runner& runner);

private:
    std::string neutral(std::string text, const std::vector<std::string>& accidents) const;
    void add_files(Observed& observed, const Program& program, Runner& runner);

    Sandbox sandbox_;
    Stage stage_;
    std::vector<std::pair<std::string, std::string>> names_;   ///< Of the versions, each with what stands for it.
    std::map<std::string, std::weak_ptr<Values>> files_read_;  ///< By the hash of their bytes.
};

/// Runs the first steps of a Python program with some changes, and undoes what it wrote. Throws RunError.
Training train(Session& session, const Program& program, const Changes& changes, const StepLimits& limits);

/// A program, perhaps with changes that are not on the disk.
class Version final : public Runs {
public:
    /// Runs it once. Throws RunError.
    Version(Session& session, Program program, Changes changes = {}, bool note_reach = false);

    const Run& first() override { return first_; }
    const Run* again() override;
    const Run* at_another_rate() override;
    /// Measures it afresh.
    Timing time();

private:
    Run run(double rate, bool note_reach);
    const Run* run_once(double rate, std::optional<std::unique_ptr<Run>>& kept);

    Session& session_;
    Program program_;
    Changes changes_;
    std::unique_ptr<Runner> runner_;
    Run first_;
    double longest_run_ = 0;  ///< In seconds.
    std::optional<std::unique_ptr<Run>> again_;
    std::optional<std::unique_ptr<Run>> at_another_rate_;
};

}  // namespace gpucheck::runtime::verify
