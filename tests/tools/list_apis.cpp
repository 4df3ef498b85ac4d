// Prints each name in the tables for Python libraries, for the test that looks them up in the libraries themselves.
// Given `signatures` it prints those instead, and given `tracing` what Dynamo does not trace.

#include <fmt/core.h>

#include <string_view>

#include "analyzer/library/signatures.h"
#include "analyzer/library/tables/tables.h"
#include "analyzer/library/tracing.h"
#include "analyzer/library/words.h"

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
    using namespace gpucheck::library;
    if (count > 1 && std::string_view(arguments[1]) == "tracing") {
        for (const Untraced& row : untraced_rows())
            fmt::print("untraced\t{}\t{}\t{}\n", row.owners, row.names, name_of(row.unless));
        for (const SwitchName& row : switch_names()) fmt::print("switch\t{}\t{:d}\n", row.name, row.by_default);
        fmt::print("numpy\t{}\nlimit\t{}\nfloats\t{}\n", traced_numpy(), recompile_limit, take_any_float);
        return 0;
    }
    if (count > 1) {
        for (const Signature& row : signatures()) fmt::print("{}\t{}\t{}\n", row.owners, row.names, row.parameters);
        return 0;
    }
    for (const auto table : {python_table(), torch_math_table(), torch_table(), numpy_table(), frameworks_table(),
                             hub_table(), gpu_python_table()}) {
        for (const Api& row : table) {
            for (const std::string_view name : split_words(row.names)) fmt::print("{}\t{}\n", row.owners, name);
        }
    }
}
