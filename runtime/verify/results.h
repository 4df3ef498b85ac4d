#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace gpucheck::runtime::verify {

/// A leaf of something that the program returned or wrote.
struct Value {
    enum class Role : std::uint8_t {
        Result,
        Frame,    ///< Only the shape around results, such as the length of a list.
        Bytes,    ///< Of an unknown format, so no part of it can be left out as a timing.
        Unknown,  ///< It could not be read.
    };

    std::string name;  ///< Follows that of its output: "[0].weight".
    std::string kind;  ///< Must match exactly: "float32 Tensor of shape (4, 4) on cuda", or a string's own text.
    Role role = Role::Result;
    std::vector<double> numbers;
    double epsilon = 0;  ///< Of its floating-point type; 0 for integers.
};

using Values = std::vector<Value>;

/// One channel of results: a stream, a file, or something that a call gave or changed.
struct Output {
    std::string name;   ///< "standard output", "out/best.pt", "argument 1"
    std::string alias;  ///< For a file: its name without what is particular to this version. Empty for the rest.
    std::string text;
    std::shared_ptr<Values> values;  ///< Null for text.
    bool optional = false;           ///< Compared only if both versions have it.

    bool is_file() const { return !alias.empty(); }
};

/// How long a version takes, and on what.
struct Timing {
    std::vector<double> seconds;  ///< Of each pass. The first warms up.
    bool whole_process = false;   ///< The times include starting the program and CUDA.
    bool is_per_step = false;     ///< They are of the warm-up, and of one warm training step.
    std::string gpu;              ///< Empty if none was used.
    std::optional<double> peak_bytes;

    bool is_warm() const { return seconds.size() > 1; }
    /// The fastest pass after the first.
    double best_seconds() const { return *std::min_element(seconds.begin() + (is_warm() ? 1 : 0), seconds.end()); }
};

/// What one run of a program did.
struct Run {
    std::vector<Output> outputs;
    std::vector<std::string> gaps;  ///< Reasons why the outputs are not all that it did.
    bool read_clock = false;
    /// If they were asked for: each of the program's Python files that ran, with its lines that did not.
    std::map<std::string, std::set<std::uint32_t>> missed_lines;
    Timing timing;
};

/// The runs of one version. Those after the first explain a difference, and are made only when they are asked for.
class Runs {
public:
    virtual ~Runs() = default;

    virtual const Run& first() = 0;
    /// With everything as it was for the first. Null if it fails.
    virtual const Run* again() = 0;
    /// With the program's clocks at another rate. Null if it fails.
    virtual const Run* at_another_rate() = 0;
};

}  // namespace gpucheck::runtime::verify
