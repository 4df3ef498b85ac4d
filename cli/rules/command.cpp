#include "cli/rules/command.h"

#include <string>
#include <vector>

#include "cli/console.h"
#include "engine/config/selection.h"
#include "reports/rule_page.h"
#include "rules/registry.h"

namespace gpucheck::cli {
namespace {

class RulesCommand final : public Command {
public:
    About about() const override { return {.name = "rules", .summary = "List the rules"}; }

    std::vector<Option> options() override {
        return {{.names = "--format",
                 .target = &format_,
                 .help = "How to print the list (default: text)",
                 .value_name = "FORMAT",
                 .choices = {"text", "json", "markdown"}}};
    }

    int run() override {
        if (format_ == "json") {
            write_stdout(reports::render_rules_json(rules::all()));
        } else if (format_ == "markdown") {
            write_stdout(reports::render_rule_index(rules::all()));
        } else {
            write_stdout(reports::render_rule_list(rules::all(), {use_color(Stream::Out)}));
        }
        return exit_clean;
    }

private:
    std::string format_ = "text";
};

class ExplainCommand final : public Command {
public:
    About about() const override {
        return {.name = "explain",
                .summary = "Say what a rule finds, what that costs and how to fix it",
                .footer = "Example:\n  gpu-code-checker explain GPU101"};
    }

    std::vector<Option> options() override {
        return {{.names = "rule",
                 .target = &rule_,
                 .help = "A rule's code or name",
                 .value_name = "CODE",
                 .required = true}};
    }

    int run() override {
        write_stdout(reports::render_rule_page(engine::find_rule(rule_)));
        return exit_clean;
    }

private:
    std::string rule_;
};

}  // namespace

std::unique_ptr<Command> make_rules_command() { return std::make_unique<RulesCommand>(); }

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace gpucheck::cli
