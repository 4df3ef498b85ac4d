#include "cli/optimize/command.h"

#include <algorithm>
#include <optional>

#include "cli/console.h"
#include "cli/engine_flags.h"
#include "cli/optimize/account.h"
#include "cli/run_flags.h"
#include "cli/verify/report.h"
#include "engine/errors.h"
#include "optimizer/optimize.h"

namespace gpucheck::cli {
namespace {

using findings::Notice;

class OptimizeCommand : public Command {
public:
    About about() const override {
        return {.name = "optimize",
                .summary = "Write a copy with the fixes made, and say what changed",
                .footer =
                    "Examples:\n"
                    "  gpu-code-checker optimize train.py --output train_fast.py\n"
                    "  gpu-code-checker optimize train.py --output train_fast.py --verify -- --epochs 1\n\n"
                    "The options from --call to --steps go with --verify."};
    }

    std::vector<Option> options() override {
        std::vector<Option> all{{.names = "input",
                                 .target = &input_,
                                 .help = "A file or a folder, which is left as it is",
                                 .value_name = "PATH",
                                 .required = true},
                                {.names = "-o,--output",
                                 .target = &output_,
                                 .help = "Where to write the copy",
                                 .value_name = "PATH",
                                 .required = true},
                                {"--safe-only", &safe_only_, "Make only the fixes that keep results the same"},
                                {"--verify", &verify_,
                                 "Run the program, try every fix, and drop those that change its results or slow it"}};
        add_verify_options(settings_, all);
        all.push_back(
            {"--steps", &settings_.steps, "Of a training: measure this many steps, and stop it there", "NUMBER"});
        engine_.add_to(all);
        return all;
    }

    int run() override {
        settings_.validate();
        if (!verify_ && !(settings_.arguments.empty() && settings_.call.empty() && settings_.entry.empty())) {
            throw engine::UsageError(
                "optimize takes one input; arguments for the program, --call and --entry need --verify");
        }
        const optimizer::Destination destination(input_, output_);
        const std::string& input = destination.input();
        reports::Context context = report_context({input});
        context.paint.color = use_color(Stream::Out);

        const auto [plan, evidence] =
            optimizer::optimize({.input = input,
                                 .options = engine_.to_options(),
                                 .safe_only = safe_only_,
                                 .verify = verify_ ? std::optional(settings_) : std::nullopt,
                                 .announce = [](std::string_view step) { write_stderr(std::string(step) + "\n"); }});
        if (plan.remaining.files_checked == 0) {
            print_notices(plan.remaining.notices, context);
            throw engine::UsageError("nothing is written, since there is no Python, C++ or CUDA code to optimize");
        }
        destination.write(plan.changes);

        write_stdout(render_account(plan, destination, context));
        if (evidence && !plan.made.empty()) {
            write_stdout(comparison_text(evidence->before, evidence->after, evidence->comparison, context.paint));
            write_stdout(render_gains(evidence->gains));
        } else if (!std::ranges::all_of(plan.made, engine::safe_fixes)) {
            write_stdout("Unsafe fixes can change results. Add --verify to keep only those that do not.\n");
        }
        print_notices(plan.remaining.notices, context);
        return plan.remaining.has(Notice::Kind::Failure) || plan.remaining.has(Notice::Kind::Defect) ? exit_failure
                                                                                                     : exit_clean;
    }

private:
    std::string input_;
    std::string output_;
    bool safe_only_ = false;
    bool verify_ = false;
    runtime::verify::Settings settings_;
    EngineFlags engine_;
};

}  // namespace

std::unique_ptr<Command> make_optimize_command() { return std::make_unique<OptimizeCommand>(); }

}  // namespace gpucheck::cli
