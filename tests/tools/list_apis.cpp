// Prints each name in the tables for Python libraries, for the test that looks them up in the libraries themselves.
// Given any argument, it prints the signatures instead.

#include <fmt/core.h>

#include "analyzer/library/signatures.h"
#include "analyzer/library/tables/tables.h"
#include "analyzer/library/words.h"

int main(int count, char**) {  // NOLINT(bugprone-exception-escape)
    using namespace gpucheck::library;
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
