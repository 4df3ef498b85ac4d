#include "cli/prompt/task.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "cli/command.h"
#include "reports/terminal.h"

namespace gpucheck::cli::prompt {
namespace {

using facts::Version;

constexpr Version first_with_tensor_cores{7, 0};
constexpr Version oldest_in_cuda_13{7, 5};
constexpr Version first_with_bfloat16{8, 0};
constexpr Version first_blackwell{10, 0};

/// What to do about precision on each kind of GPU.
struct Precision {
    std::string_view bfloat16;
    std::string_view float16;
    std::string_view unknown;
};

struct Framework {
    std::string_view name;
    std::string_view title;
    std::string_view file;
    bool is_python = false;
    bool is_torch = false;
    Precision precision;
    std::string_view practice;
    std::string_view timing;
};

constexpr auto frameworks = std::to_array<Framework>({
    {.name = "pytorch",
     .title = "Python with PyTorch",
     .file = "main.py",
     .is_python = true,
     .is_torch = true,
     .precision =
         {"Run a network's forward pass and loss under `torch.autocast(\"cuda\", dtype=torch.bfloat16)`, which "
          "needs no gradient scaler. Allow TF32 with `torch.set_float32_matmul_precision(\"high\")`.",
          "Run a network's forward pass and loss under `torch.autocast(\"cuda\", dtype=torch.float16)`, and "
          "train with `torch.amp.GradScaler`.",
          "Run a network under `torch.autocast`: with bfloat16 if `torch.cuda.get_device_capability()` is "
          "(8, 0) or more, and on 7.x with float16 and `torch.amp.GradScaler`."},
     .practice = "- Work on whole tensors and batches, and make tensors on the device with `device=`.\n"
                 "- Keep totals on the device, detached, and read them once per epoch or every so many steps.\n"
                 "- Give a `DataLoader` workers and `pin_memory=True`, and move batches with `non_blocking=True`.\n"
                 "- Evaluate after `model.eval()` and under `torch.inference_mode()`.\n"
                 "- Start from `if __name__ == \"__main__\":`, and fix the seeds.\n",
     .timing = "Call `torch.cuda.synchronize()` just before each reading of `time.perf_counter()`, and nowhere between "
               "the two."},
    {.name = "libtorch",
     .title = "C++ with libtorch",
     .file = "main.cpp",
     .is_torch = true,
     .precision = {"Use `torch::kBFloat16` for large matrix products and convolutions, and keep sums and trained "
                   "weights in float32.",
                   "Use `torch::kHalf` for large matrix products and convolutions, keep sums and trained weights in "
                   "float32, and scale the loss when training.",
                   "Choose the 16-bit type at run time: `torch::kBFloat16` from compute capability 8.0, and "
                   "`torch::kHalf` on 7.x."},
     .practice = "- Work on whole tensors and batches, and make tensors on the device with `torch::TensorOptions`.\n"
                 "- Keep totals on the device, detached, and call `item()` once per epoch or every so many steps.\n"
                 "- Evaluate after `eval()` and under a `c10::InferenceMode` guard.\n",
     .timing = "Call `torch::cuda::synchronize()` just before each reading of `std::chrono::steady_clock`, and nowhere "
               "between the two."},
    {.name = "cuda",
     .title = "CUDA C++",
     .file = "main.cu",
     .precision = {"Where accuracy allows, give cuBLAS bfloat16, float16 or TF32 inputs, and accumulate in float32.",
                   "Where accuracy allows, give cuBLAS float16 inputs, and accumulate in float32.",
                   "Use float32 unless the task needs more. bfloat16 and TF32 need compute capability 8.0."},
     .practice = "- Use cuBLAS, cuFFT, CUB or Thrust for what they do, and write kernels only for the rest.\n"
                 "- Let neighbouring threads touch neighbouring addresses, in blocks of a multiple of 32 threads.\n"
                 "- Allocate and upload once, outside the loops, and copy from pinned memory.\n"
                 "- Check the status of every CUDA call, and `cudaGetLastError()` after each launch.\n",
     .timing = "Call `cudaEventRecord` before and after, in the stream that does the work, then `cudaEventSynchronize` "
               "on the second event and `cudaEventElapsedTime`."},
});

/// What to write in place of a rule's mistake, where its summary does not show that.
struct Technique {
    std::string_view code;
    std::string_view text;
};

constexpr auto techniques = std::to_array<Technique>({
    {"GPU103",
     "Give `generate()`, a scoring pass, `pipeline()` and `encode()` many items at a time. Sort texts by length, pad "
     "to the longest of each batch, pass the attention mask, and put the results back in order. Pad on the left to "
     "generate, with the end token if there is no pad token, and cut each answer at its first end token. Mask the "
     "padding out of scores and pooled vectors."},
    {"GPU103",
     "Batch decoded images and frames, the two passes of guidance or of a chosen and a rejected answer, and the "
     "samples of one prompt (`num_return_sequences`). Bound the batch, and halve it when memory runs out."},
    {"GPU507",
     "Decode with `generate()`, or keep a key-value cache and pass only the new token. Choose tokens on the device, "
     "and look for the end token only every few steps. With a static cache, replay the step as a CUDA graph."},
    {"GPU406", "Compute logits only where they are read: pass `logits_to_keep=1` for the next token."},
    {"GPU513", "Load a large model for inference in bfloat16, or in float16 on a GPU that lacks it."},
    {"GPU514", "Pad with `padding=True`, which stops at the longest text of the batch."},
    {"GPU512",
     "Keep the shapes of a small network's step fixed and read nothing inside it, so that it can be replayed as a "
     "CUDA graph."},
});

/// The first toolkit that compiles for a compute capability.
struct Toolkit {
    Version capability;
    std::string_view release;
};

constexpr auto toolkits = std::to_array<Toolkit>(
    {{{8, 0}, "11.0"}, {{8, 6}, "11.1"}, {{8, 9}, "11.8"}, {{9, 0}, "11.8"}, {{10, 0}, "12.8"}, {{12, 0}, "12.8"}});

std::string about_software(const Framework& framework, Version capability) {
    std::string text;
    const auto* toolkit = std::ranges::find(toolkits, capability, &Toolkit::capability);
    if (toolkit != toolkits.end()) {
        const bool needs_new_torch = framework.is_torch && capability >= first_blackwell;
        text += fmt::format("- It needs {}CUDA {} or later.\n",
                            needs_new_torch ? "PyTorch 2.7 or later, built with " : "", toolkit->release);
    }
    if (capability < oldest_in_cuda_13) text += "- CUDA 13 has dropped it, so use an earlier CUDA.\n";
    if (!framework.is_torch)
        text +=
            fmt::format("- Compile with `nvcc -O3 -arch=sm_{}{}`.\n", capability.major_number, capability.minor_number);
    return text;
}

std::string about_precision(const Precision& precision, Version capability) {
    if (capability >= first_with_bfloat16) return fmt::format("- {}\n", precision.bfloat16);
    if (capability >= first_with_tensor_cores)
        return fmt::format("- It has fast float16, but no bfloat16 or TF32. {}\n", precision.float16);
    return "- It has no tensor cores, so compute in float32.\n";
}

std::string about_gpu(const Task& task, const Framework& framework) {
    if (!task.capability) return fmt::format("An NVIDIA GPU of unknown model.\n\n- {}\n", framework.precision.unknown);
    const Version capability = *task.capability;
    return fmt::format("NVIDIA {}, of compute capability {}.{}.\n\n{}{}",
                       task.gpu.empty() ? "GPU" : reports::printable(task.gpu), capability.major_number,
                       capability.minor_number, about_software(framework, capability),
                       about_precision(framework.precision, capability));
}

std::string about_benchmark(const Framework& framework) {
    return fmt::format(
        "- Time the main work. The GPU runs it after the call has returned, so a plain clock measures only the "
        "launch.\n"
        "- Warm up first with at least 10 passes that are not timed. Leave set-up and printing outside.\n"
        "- Time many passes together. {}\n"
        "- Repeat that at least 5 times. Print the median time per pass, the GPU's name and the sizes.\n"
        "- Print a result that shows the work to be right, and state no figure that was not measured.\n",
        framework.timing);
}

std::string list_item(const findings::RuleInfo& rule) { return fmt::format("- {} ({})\n", rule.summary, rule.code); }

/// Those of the enabled rules, under a lead.
std::string list_techniques(Rules rules, std::string_view lead) {
    std::string items;
    for (const Technique& technique : techniques) {
        if (std::ranges::count(rules, technique.code, &findings::RuleInfo::code) > 0)
            items += fmt::format("- {}\n", technique.text);
    }
    return items.empty() ? items : fmt::format("{}\n\n{}", lead, items);
}

/// Whether a rule's advice holds for a task. The section on the GPU has the last word on precision.
bool concerns(const findings::RuleInfo& rule, const Framework& framework) {
    return (framework.is_python ? rule.python : rule.cpp) && rule.level != findings::Level::Note &&
           rule.name != "missing-amp";
}

}  // namespace

std::vector<std::string> framework_names() {
    std::vector<std::string> names;
    for (const Framework& framework : frameworks) names.emplace_back(framework.name);
    return names;
}

std::string task_request(const Task& task, Rules rules) {
    const Framework& framework = *std::ranges::find(frameworks, task.framework, &Framework::name);
    std::string mistakes;
    for (const findings::RuleInfo* rule : rules) {
        if (concerns(*rule, framework)) mistakes += list_item(*rule);
    }
    std::string practice(framework.practice);
    if (const std::string more = list_techniques(rules, "Where the task runs a model:");
        framework.is_python && !more.empty())
        practice += "\n" + more;
    return fmt::format(
        "# Write fast GPU code\n\nWrite one complete program in {} for this task:\n\n> {}\n\n"
        "## The GPU\n\n{}\n## Requirements\n\n{}\n{}## Benchmark\n\n{}\n"
        "## Your answer\n\nReturn `{}` in one code block. `{} analyze {}` must report no error or warning.\n",
        framework.title, reports::printable(task.description), about_gpu(task, framework), practice,
        mistakes.empty() ? "" : "Avoid:\n\n" + mistakes + "\n", about_benchmark(framework), framework.file,
        program_name, framework.file);
}

std::string guidelines(Rules rules) {
    const auto section = [&](std::string_view lead, bool notes) {
        std::string items;
        for (const findings::RuleInfo* rule : rules) {
            if ((rule->level == findings::Level::Note) == notes) items += list_item(*rule);
        }
        return items.empty() ? items : fmt::format("\n{}\n\n{}", lead, items);
    };
    const std::string models = list_techniques(rules, "\nWhen running models in PyTorch:");
    return fmt::format(
        "## GPU performance\n\n"
        "After changing GPU code, run `{0} analyze PATH` and fix its errors and warnings without changing the\n"
        "results. `{0} explain CODE` shows a remedy, and `{0} verify OLD NEW` compares two versions.\n{1}{2}{3}",
        program_name, section("Do not write:", false), section("Avoid where it is simple:", true), models);
}

}  // namespace gpucheck::cli::prompt
