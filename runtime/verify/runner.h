#pragma once

#include <memory>
#include <string>
#include <vector>

#include "platform/process.h"
#include "runtime/verify/program.h"
#include "runtime/verify/results.h"
#include "runtime/verify/sandbox.h"
#include "runtime/verify/training.h"

namespace gpucheck::runtime::verify {

/// Where and how the versions of a program run.
struct Stage {
    const Settings& settings;
    Sandbox& sandbox;
    std::string home;  ///< A version that was moved away from its modules and headers finds them here.
    long origin = 0;   ///< The second at which every run's clocks start.

    /// Makes a command run in the copy of the working folder, with the program's arguments and our time limit.
    void prepare(platform::Command& command) const;
};

/// What a runner sees of one run. The files are still in the sandbox.
struct Observed {
    platform::Outcome outcome;
    Run run;
    std::vector<std::string> accidents;  ///< Names that are different in every run, such as those of temporary files.
};

/// Runs one kind of program. Failures throw RunError.
class Runner {
public:
    virtual ~Runner() = default;

    /// Runs it once, with its clocks at some rate. With `reach`, it notes the lines that do not run, if it can.
    virtual Observed observe(double rate, bool reach) = 0;
    /// Runs it several times with true clocks. It has no seconds if not even one pass ends.
    virtual Timing time() = 0;
    /// The values in each of some binary files. Null for those that it cannot read.
    virtual std::vector<std::shared_ptr<Values>> read(const std::vector<std::string>& files) = 0;
};

std::unique_ptr<Runner> make_python_runner(const Stage& stage, const Program& program);
/// Runs the first steps of a Python program, as it is in the sandbox.
Training run_steps(const Stage& stage, const Program& program, const StepLimits& limits);
/// Compiles it, as it is in the sandbox.
std::unique_ptr<Runner> make_cuda_runner(const Stage& stage, const Program& program);

}  // namespace gpucheck::runtime::verify
