#include "frontends/clang/compile_commands.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace gpucheck::frontends::cpp {
namespace {

using Words = std::vector<std::string>;

TEST(CompileCommands, SplitsAsAShellDoes) {
    EXPECT_EQ(split_command(R"(cc  -DA=\"x\" "a b" 'c\d' e\ f "")"),
              (Words{"cc", "-DA=\"x\"", "a b", "c\\d", "e f", ""}));
}

TEST(CompileCommands, ReadsGccFlags) {
    const CompileFlags flags =
        read_flags(split_command("g++ -I../inc -isystem /x -DP=1,2 -U Q -include pre.h -c a.cpp"), "/p/build");
    EXPECT_EQ(flags.include_folders, (Words{"/p/inc", "/x"}));
    EXPECT_EQ(flags.macros, (Words{"-DP=1,2", "-UQ"}));
    EXPECT_EQ(flags.forced_includes, Words{"/p/build/pre.h"});
}

TEST(CompileCommands, ReadsNvccLists) {
    const CompileFlags flags = read_flags(split_command("ccache /cuda/bin/nvcc -I a,b -isystem=/x --define-macro A,B=2 "
                                                        "-Xcompiler=-fPIC,-DC -gencode arch=compute_90,code=sm_90"),
                                          "/p");
    EXPECT_EQ(flags.include_folders, (Words{"/p/a", "/p/b", "/x", "/cuda/include"}));
    EXPECT_EQ(flags.macros, (Words{"-DA", "-DB=2", "-DC", "-D__GPUCHECK_ARCH=900"}));
}

}  // namespace
}  // namespace gpucheck::frontends::cpp
