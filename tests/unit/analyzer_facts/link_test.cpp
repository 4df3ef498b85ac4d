#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

#include "analyzer/facts/facts.h"
#include "analyzer/summary/fields.h"
#include "tests/unit/analyzer_facts/probed.h"

namespace gpucheck::facts {
namespace {

TEST(Values, FollowAssignmentsInOrder) {
    EXPECT_TRUE(Probed("x = torch.ones(2, 3)\nx = x.cuda()\nprobe(x)").value().on_device());
    EXPECT_TRUE(Probed("x = torch.ones(2, 3).cuda()\nx = x.cpu()\nprobe(x)").value().on_host());
    EXPECT_EQ(Probed("x = torch.ones(2, 3, 4)\nprobe(x[0].sum(1))").value().rank, 1);
}

TEST(Values, AHelperGivesEachCallerItsOwnPlace) {
    EXPECT_TRUE(Probed("def f(x): return x * 2\nf(torch.ones(3).cuda())\nprobe(f(torch.ones(3)))").value().on_host());
}

TEST(Values, TheProjectsOwnNamesAreNotTheLibrarys) {
    EXPECT_FALSE(Probed("def f(torch):\n    probe(torch.ones(3, device='cuda'))").value().is_tensor());
}

TEST(Values, SurviveALongRunOfBranches) {
    std::string text = "x = torch.ones(3).cuda()\n";
    for (int i = 0; i < 300; ++i) text += "if a:\n    x.add_(1)\nelif b:\n    x.mul_(2)\n";
    EXPECT_TRUE(Probed(text + "def f():\n    probe(x)").value().on_device());
}

TEST(Heat, DependsOnTheLoopAndTheGuard) {
    const std::string step =
        "def f(model, data, n):\n  loader = torch.utils.data.DataLoader(data)\n"
        "  for e in range(n):\n    for i, x in enumerate(loader):\n      model(x.cuda())\n";
    EXPECT_EQ(Probed(step + "    probe(e)").heat(), Heat::Cold);
    EXPECT_EQ(Probed(step + "      probe(x)").heat(), Heat::Step);
    EXPECT_EQ(Probed(step + "      if i % 50 == 0: probe(x)").heat(), Heat::Cold);
    EXPECT_EQ(Probed(step + "      for p in model.parameters(): probe(p)").heat(), Heat::Inner);
}

TEST(Contexts, HoldOnlyIfEveryCallerOpensThem) {
    const std::string quiet = "def f(x): probe(x)\nwith torch.no_grad(): f(1)\n";
    EXPECT_TRUE(Probed(quiet).always(Context::NoGrad));
    EXPECT_FALSE(Probed(quiet + "f(2)").always(Context::NoGrad));
}

TEST(Sinks, OneCallersBackwardIsNotAnothers) {
    const std::string both =
        "def loss(y): return y.mean()\na = torch.ones(3).cuda()\nb = "
        "torch.ones(3).cuda()\nloss(a).backward()\nloss(b)\n";
    EXPECT_TRUE(Probed(both + "probe(a)").sinks().has(Sink::Differentiated));
    EXPECT_FALSE(Probed(both + "probe(b)").sinks().has(Sink::Differentiated));
}

TEST(Link, GivesTheSameFactsInAnyOrder) {
    Files files{{"pkg/__init__.py", "from .a import *"},
                {"pkg/a.py", "from . import b\ndef first(x): return b.second(x)"},
                {"pkg/b.py", "from .a import first\ndef second(x):\n    probe(x)\n    if x.dim(): first(x)"},
                {"main.py", "import pkg\nfor batch in loader:\n    pkg.first(batch.cuda())"}};
    std::seed_seq seed{2};
    std::mt19937 random(seed);
    for (int round = 0; round < 12; ++round) {
        std::ranges::shuffle(files, random);
        const Probed probed(files);
        EXPECT_TRUE(probed.value().on_device());
        EXPECT_EQ(probed.heat(), Heat::Step);
        EXPECT_EQ(probed.chain(), 3U);
    }
}

TEST(Link, RunsEachClassThatAnObjectMayBeOf) {
    const std::string kinds = "class Slow:\n  def run(self): probe(1)\nclass Fast:\n  def run(self): pass\n";
    const std::string train = "def train(helper, loader):\n  for x in loader:\n    x.cuda()\n    helper.run()\n";
    for (const std::string choice : {"Slow() if flag else Fast()", "Fast() if flag else Slow()"})
        EXPECT_EQ(Probed(kinds + train + "train(" + choice + ", data)").heat(), Heat::Step) << choice;
    Files files{{"lib.py", kinds + train},
                {"a.py", "import lib\nlib.train(lib.Slow(), data)"},
                {"z.py", "import lib\nlib.train(lib.Fast(), data)"}};
    std::ranges::sort(files);
    do {
        EXPECT_EQ(Probed(files).heat(), Heat::Step);
    } while (std::ranges::next_permutation(files).found);
}

TEST(Link, EndsOnRecursionThatNeverRepeatsAValue) {
    EXPECT_FALSE(Probed("def f(n=0):\n  probe(n)\n  f(n + 1)").value().integer(true));
    EXPECT_TRUE(Probed("def f(x):\n  probe(x)\n  f([x])\nf([1])").value().is_sequence());
}

TEST(Link, FollowsChainsOfAnyLength) {
    std::string calls = "def f0(x): return x.cuda()\ndef g(x):\n";
    std::string turns = "v0 = torch.ones(3).cuda()\nwhile more():\n";
    for (int i = 60; i > 0; --i) {
        calls.insert(0, fmt::format("def f{}(x): return x * 2\n", i));
        calls += fmt::format("  x = f{}(x)\n", 60 - i);
        turns += fmt::format("  v{} = v{}\n", i, i - 1);
    }
    EXPECT_TRUE(Probed(calls + "  probe(x)\ng(torch.ones(3))").value().on_device());
    EXPECT_TRUE(Probed(turns + "probe(v60)").value().on_device());
}

TEST(Link, KeepsAScriptApartFromOneThatOnlySharesAModule) {
    const auto casts = [](const std::string& train, const std::string& util) {
        return Probed(Files{{"train.py", "import util\n" + train},
                            {"demo.py", "import util\ntorch.nn.Linear(2, 2).half()"},
                            {"util.py", util}})
            .program()
            .has_cast_model;
    };
    EXPECT_FALSE(casts("probe(1)", ""));
    EXPECT_TRUE(casts("", "probe(1)"));
}

TEST(Archive, RefusesBytesThatAreCutShort) {
    const std::string bytes =
        ir::pack(summarize(frontends::python::parse(std::make_shared<ir::Source>("a.py", "x = f(1)"))).summary);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        Summary summary;
        EXPECT_FALSE(ir::unpack(ir::ArchiveReader(std::string_view(bytes).substr(0, size)), summary));
    }
}

}  // namespace
}  // namespace gpucheck::facts
