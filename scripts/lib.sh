# shellcheck shell=bash
# What the other scripts share. Progress goes to standard error, so that `scripts/run` leaves standard output alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${GPUCHECK_BUILD_DIR:-$root/build}
# Outside the checkout, so that another clone starts warm.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpu-code-checker
python=$cache/python/bin/python

say() { echo "==> $*" >&2; }

has() { command -v "$1" >/dev/null; }

# Left to themselves, CMake and pip call the compiler by different names, and the compiler's cache tells them apart.
if has apt-get; then export CC=${CC:-gcc} CXX=${CXX:-g++}; fi

is_installed() { [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

is_available() { apt-cache policy "$1" | grep --quiet 'Candidate: [0-9]'; }

as_root() { if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi; }

# Installs the Debian packages that are missing. Those that the distribution lacks are passed over, and not looked for
# again: the step that needs one says what to do.
install_packages() {
    has apt-get || return 0
    local package missing=() available=()
    for package; do
        is_installed "$package" || [ -e "$cache/unavailable/$package" ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing ${missing[*]}"
    if ! as_root env LC_ALL=C apt-get update --quiet=2 >&2; then
        say "Could not refresh the package lists. Going on with what is installed."
        return 0
    fi
    mkdir -p "$cache/unavailable"
    for package in "${missing[@]}"; do
        if (export LC_ALL=C && set +o pipefail && is_available "$package"); then
            available+=("$package")
        else
            say "This distribution has no $package"
            touch "$cache/unavailable/$package"
        fi
    done
    [ ${#available[@]} -gt 0 ] || return 0
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet=2 --no-install-recommends "${available[@]}" >&2
}

install_build_tools() {
    install_packages build-essential ca-certificates ccache cmake git ninja-build xz-utils \
        libcli11-dev libgtest-dev libtomlplusplus-dev libxxhash-dev nlohmann-json3-dev \
        libclang-19-dev llvm-19-dev libzstd-dev zlib1g-dev
}

# configure FOLDER: the same settings as the wheel's, so that the two share the compiler's cache.
configure() {
    [ ! -f "$1/build.ninja" ] || return 0
    say "Configuring $1"
    cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING -DGPUCHECK_PORTABLE=ON -DGPUCHECK_DOWNLOADS="$cache/downloads" >&2
}

# compile TARGET...
compile() {
    install_build_tools
    configure "$build"
    cmake --build "$build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target "$@" >&2
}

# compile_sanitized address|thread TARGET...: in a folder of its own, which becomes $build. The tests and the fuzzers
# share the first.
compile_sanitized() {
    local options=(-DGPUCHECK_SANITIZE=thread)
    [ "$1" = thread ] || options=("-DGPUCHECK_SANITIZE=address,undefined" -DGPUCHECK_FUZZ=ON -DCMAKE_CXX_FLAGS=-O1)
    build=$build-$1
    install_build_tools
    install_packages clang-19 libclang-rt-19-dev lld-19 llvm-19
    # Without this, ccache keeps nothing that uses a precompiled header.
    export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    [ -f "$build/build.ninja" ] || CC=clang-19 CXX=clang++-19 cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING \
        -DCMAKE_BUILD_TYPE=None -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-19 \
        -DGPUCHECK_DOWNLOADS="$cache/downloads" "${options[@]}" >&2
    compile "${@:2}"
}

# PyPI's PyTorch for Linux brings gigabytes of CUDA libraries, so it is the last resort.
create_python() {
    local folder=$cache/python
    rm -rf "$folder"
    install_packages python3 python3-venv
    if python3 -c 'import torch' 2>/dev/null; then
        say "Making a Python environment round the installed PyTorch"
        python3 -m venv "$folder"
        python3 -c 'import pathlib, torch; print(pathlib.Path(torch.__file__).parents[1])' \
            >"$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/outer-torch.pth"
        return
    fi
    say "Installing PyTorch for the CPU in $folder"
    if has micromamba && micromamba create --yes --quiet --prefix "$folder" -c conda-forge python=3.12 pip pytorch-cpu >&2; then
        return
    fi
    python3 -m venv --clear "$folder"
    "$python" -m pip install --quiet --root-user-action=ignore --retries 1 --index-url https://download.pytorch.org/whl/cpu torch >&2 ||
        "$python" -m pip install --quiet --root-user-action=ignore torch >&2
}

install_python() {
    "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))' 2>/dev/null || create_python
    if ! cmp --silent "$root/tests/requirements.txt" "$cache/python/requirements.txt"; then
        say "Installing the Python tools of tests/requirements.txt"
        "$python" -m pip install --quiet --root-user-action=ignore --requirement "$root/tests/requirements.txt" >&2
        cp "$root/tests/requirements.txt" "$cache/python/requirements.txt"
    fi
}

# Debian has no actionlint. The test that uses it is skipped where neither installer is at hand.
install_actionlint() {
    PATH=$PATH:$cache/actionlint/bin
    ! has actionlint || return 0
    say "Installing actionlint"
    if has micromamba && micromamba create --yes --quiet --prefix "$cache/actionlint" -c conda-forge actionlint >&2; then
        return
    fi
    if has go && GOBIN=$cache/actionlint/bin go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7 >&2; then
        return
    fi
    say "Could not install actionlint"
}
