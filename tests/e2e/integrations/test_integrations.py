"""The wheel, pre-commit and the code hosts' files, each tried with the real program that reads it."""

import json
import os
import re
import shutil
import sys

import pytest
import yaml
from snippets import CUDA, FIXED, ONLY, SLOW

builds_a_wheel = pytest.mark.skipif(
    not os.environ.get("GPUCHECK_TEST_PACKAGING"), reason="set GPUCHECK_TEST_PACKAGING=1 to build wheels"
)
BUILD_TIME = 3600


@pytest.fixture
def hook(execute, write, git, root, tmp_path_factory):
    """Installs some of this repository's hooks, as committed, and returns a function that tries to commit."""

    def install(ids, **variables):
        variables["PRE_COMMIT_HOME"] = str(tmp_path_factory.mktemp("pre-commit"))
        revision = git("-C", root, "rev-parse", "HEAD").stdout.strip()
        hooks = [{"id": name, "args": list(ONLY)} for name in ids]
        write(".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": str(root), "rev": revision, "hooks": hooks}]}))
        done = execute(
            sys.executable, "-m", "pre_commit", "install", "--install-hooks", environment=variables, timeout=BUILD_TIME
        )
        assert done.returncode == 0, done.stdout

        def commit():
            git("add", ".")
            return git("commit", "--message", "Train", environment=variables, check=False)

        return commit

    return install


def test_the_system_hook_blocks_a_slow_commit(hook, write, program):
    commit = hook(["gpu-code-checker-system"], PATH=f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    write("train.py", SLOW)
    blocked = commit()
    assert blocked.returncode == 1 and "GPU401" in blocked.stderr
    write("train.py", FIXED)
    write("gpu-code-checker.toml", 'exclude = ["vendor"]')
    write("vendor/slow.py", SLOW)
    assert commit().returncode == 0


def test_without_the_worker_a_hook_passes_over_cuda(execute, write, program, tmp_path_factory):
    alone = shutil.copy(program, tmp_path_factory.mktemp("alone"))
    write("kernel.cu", CUDA)
    done = execute(alone, "analyze", "--force-exclude", "kernel.cu")
    assert done.returncode == 0 and "warning: kernel.cu: not checked" in done.stderr
    assert execute(alone, "analyze", "kernel.cu").returncode == 2


@builds_a_wheel
def test_without_clang_the_hook_installs_fixes_and_then_passes(hook, write):
    commit = hook(["gpu-code-checker", "gpu-code-checker-fix"], CMAKE_ARGS="-DGPUCHECK_LLVM_ROOT=/nonexistent")
    file = write("train.py", SLOW)
    write("kernel.cu", CUDA)
    blocked = commit()
    assert blocked.returncode == 1 and "GPU401" in blocked.stderr
    assert file.read_text() == FIXED
    assert commit().returncode == 0


@builds_a_wheel
def test_a_wheel_from_a_git_url_serves_pip_and_pre_commit(execute, write, git, root, worker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    execute(sys.executable, "-m", "venv", folder, check=True)
    pip = folder / "bin/pip"
    built = execute(pip, "wheel", "--wheel-dir", folder / "dist", f"git+{root.as_uri()}", timeout=BUILD_TIME)
    assert built.returncode == 0, built.stderr
    (wheel,) = (folder / "dist").glob("gpu_code_checker-*-py3-none-*.whl")
    execute(pip, "install", "--no-index", wheel, check=True)

    write("a.py", SLOW)
    write("b.cu", CUDA)
    for command in ([folder / "bin/gpu-code-checker"], [folder / "bin/python", "-m", "gpu_code_checker"]):
        done = execute(*command, "analyze", "--select", "GPU401,GPU402", "--format", "concise")
        assert re.findall(r"^(\S+?):.*?\[(GPU\d+)\]", done.stdout, re.MULTILINE) == [
            ("a.py", "GPU401"),
            ("b.cu", "GPU402"),
        ]
    for name in ("gpu-code-checker", worker.name):
        assert set(re.findall(r"(lib\S+?)\.so\S* =>", execute("ldd", folder / "bin" / name).stdout)) <= {"libc", "libm"}

    recipe = re.search(r"```yaml\n(.*?)```", (root / "docs/pre-commit.md").read_text(), re.DOTALL)[1]
    write(".pre-commit-config.yaml", re.sub(r"/shared/\S+\.whl", str(wheel), recipe))
    git("add", ".")
    done = execute(sys.executable, "-m", "pre_commit", "run", environment={"PRE_COMMIT_HOME": str(folder / "hooks")})
    assert done.returncode == 1 and "GPU401" in done.stdout and "GPU402" in done.stdout


def test_cmake_installs_a_program_that_finds_its_worker(execute, write, program, worker, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    execute("cmake", "--install", program.parents[1], "--prefix", prefix, check=True)
    write("b.cu", CUDA)
    assert "GPU402" in execute(prefix / "bin/gpu-code-checker", "analyze").stdout


@pytest.mark.parametrize(("upload", "logged"), [("true", "warning[GPU401]"), ("false", "::warning title=GPU401")])
def test_the_action_checks_and_leaves_its_reports(execute, write, root, program, tmp_path, upload, logged):
    write("my code/a.py", SLOW)
    write("elsewhere/b.py", SLOW)
    (step,) = (
        step for step in yaml.safe_load((root / "action.yml").read_text())["runs"]["steps"] if step.get("id") == "check"
    )
    inputs = {
        "PATHS": "my code\n",
        "ARGS": " ".join(ONLY),
        "CHANGED_SINCE": "",
        "UPLOAD_SARIF": upload,
        "PROGRAM": program,
    }
    runner = {
        "GITHUB_ACTION_PATH": root,
        "RUNNER_TEMP": tmp_path,
        "GITHUB_OUTPUT": "output",
        "GITHUB_STEP_SUMMARY": "summary",
    }
    variables = {name: inputs[name.removeprefix("INPUT_")] for name in step["env"]} | runner
    done = execute("bash", "-e", "-c", step["run"], environment={name: str(value) for name, value in variables.items()})
    assert done.returncode == 1 and logged in done.stdout
    sarif = tmp_path / (tmp_path / "output").read_text().strip().removeprefix("sarif-file=")
    assert len(json.loads(sarif.read_text())["runs"][0]["results"]) == 1
    assert "my code/a.py:7:9" in (tmp_path / "summary").read_text()


def recipes(root):
    return re.findall(r"```yaml\n(.*?)```", (root / "docs/code-review.md").read_text(), re.DOTALL)


def test_the_action_and_the_gitlab_recipe_fit_their_schemas(execute, write, root):
    for schema, file in (("github-actions", root / "action.yml"), ("gitlab-ci", write("ci.yml", recipes(root)[1]))):
        done = execute(sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", file)
        assert done.returncode == 0, done.stdout


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflows(execute, write, git, root, tmp_path):
    shutil.copytree(root / ".github", tmp_path / ".github")
    write("local/action.yml", (root / "action.yml").read_text())
    write(".github/workflows/recipe.yml", re.sub(r"<owner>/\S+", "./local", recipes(root)[0]))
    done = execute("actionlint")
    assert done.returncode == 0, done.stdout
