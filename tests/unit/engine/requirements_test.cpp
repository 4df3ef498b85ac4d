#include "engine/config/requirements.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <string>

namespace gpucheck::engine {
namespace {

std::string bound(std::string_view text, std::string_view package = "torch") {
    const auto found = parse_requirement(text, package);
    return found ? fmt::format("{}{}.{}", found->is_pinned ? "==" : ">=", found->oldest.major_number,
                               found->oldest.minor_number)
                 : "none";
}

TEST(Requirements, LowerBoundsAreReadInEverySpelling) {
    for (const char* const text :
         {"numpy\r\ntorch>=1.8.0  # see the README\r\n", "Torch >= 1.8", "torch<3,>=1.8", "torch[opt-einsum]>=1.8",
          "dependencies = ['numpy==2.1', 'torch (>=1.8,<3)', 'tqdm==4.0']", R"(torch = "^1.8")", "torch~=1.8",
          R"(torch = { version = ">=1.8", source = "cu121" })", "  - pytorch::pytorch>=1.8",
          "install_requires=['torch!=1.9,>=1.8'],", "torch>=2.1; python_version>'3.9'\ntorch==1.8.1"})
        EXPECT_EQ(bound(text), ">=1.8") << text;
}

TEST(Requirements, PinsAreToldFromBounds) {
    for (const char* const text :
         {"torch==2.1.0+cu121", "torch~=2.1.0", "torch==2.1.*", "- pytorch=2.1.2=py3.10_cuda", R"(torch = "2.1.0")"})
        EXPECT_EQ(bound(text), "==2.1") << text;
    EXPECT_EQ(bound("torch==2.*"), ">=2.0");
}

TEST(Requirements, OtherPackagesAndProseSayNothing) {
    for (const char* const text :
         {"", "torch", "torch<2", "torchvision==0.9", "open-clip-torch==2.0", "pytorch-lightning>=1.5", "# torch>=1.8",
          R"(description = "Written for PyTorch 1.4")", R"(torch = ["torchvision>=0.9"])", R"(["torch", "numpy>=1.8"])",
          R"(torch = { index = "pytorch-cu121" })", "torch[", "torch>=99999999999999999999"})
        EXPECT_EQ(bound(text), "none") << text;
}

TEST(Requirements, EachPackageHasItsOwn) {
    const char* const text = "torch==2.1\nsentence-transformers>=2.2\ntransformers[torch]>=4.40\n";
    EXPECT_EQ(bound(text, "transformers"), ">=4.40");
    EXPECT_EQ(bound(text), "==2.1");
}

TEST(Requirements, AVeryLongLineIsReadToItsEnd) {
    std::string text;
    for (int count = 0; count < 100'000; ++count) text += "torch ";
    EXPECT_EQ(bound(text + "torch>=1.8"), ">=1.8");
}

}  // namespace
}  // namespace gpucheck::engine
