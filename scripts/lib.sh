# shellcheck shell=bash
# What the other scripts share. Progress goes to standard error, so that `scripts/run` leaves standard output alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${GPUCHECK_BUILD_DIR:-$root/build}
# Outside the checkout, so that another clone starts warm.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpu-code-checker
python=$cache/python/bin/python
toolchain=$cache/toolchain
cmake_options=()

say() { echo "==> $*" >&2; }

has() { command -v "$1" >/dev/null; }

# Left to themselves, CMake and pip call the compiler by different names, and the compiler's cache tells them apart.
export CC=${CC:-gcc} CXX=${CXX:-g++}

is_installed() { [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

is_available() { apt-cache policy "$1" | grep --quiet 'Candidate: [0-9]'; }

as_root() { if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi; }

# Installs the Debian packages that are missing. Those that the distribution lacks are skipped, and not looked for again.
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

# conda_install FOLDER PACKAGE...: from conda-forge, unless the folder has just these already.
conda_install() {
    local folder=$1 installer=$cache/rattler
    [ "$(cat "$folder/packages.txt" 2>/dev/null)" != "${*:2}" ] || return 0
    say "Installing ${*:2} from conda-forge in $folder"
    install_packages ca-certificates python3 python3-venv
    if ! "$installer/bin/python" -c 'import rattler' 2>/dev/null; then
        python3 -m venv --clear "$installer"
        "$installer/bin/python" -m pip install --quiet py-rattler >&2
    fi
    rm -rf "$folder"
    "$installer/bin/python" "$root/scripts/conda_install.py" "$@" >&2
    echo "${*:2}" >"$folder/packages.txt"
}

# A compiler and Clang 19 that do not depend on the distribution. What they build runs with glibc 2.28 or later.
use_portable_toolchain() {
    local machine platform
    machine=$(uname -m)
    platform=linux-${machine#x86_}
    conda_install "$toolchain" {libstdcxx,libgcc}"-devel_$platform=14" "sysroot_$platform=2.28" clangdev=19 llvmdev=19 \
        zstd-static cmake=3 ninja ccache python=3.12 pip auditwheel patchelf
    export PATH=$toolchain/bin:$PATH CC=$machine-conda-linux-gnu-clang CXX=$machine-conda-linux-gnu-clang++
    cmake_options=(-DGPUCHECK_SYSTEM_PACKAGES=OFF -DGPUCHECK_LLVM_ROOT="$toolchain")
}

has_system_toolchain() {
    [ -f /usr/lib/llvm-19/lib/libclangSema.a ] && has cmake && has ninja && has "$CXX" &&
        [ "$("$CXX" -dumpversion | cut -d. -f1)" -ge 12 ]
}

install_build_tools() {
    install_packages build-essential ca-certificates ccache cmake git ninja-build xz-utils \
        libcli11-dev libgtest-dev libtomlplusplus-dev libxxhash-dev nlohmann-json3-dev \
        libclang-19-dev llvm-19-dev libzstd-dev
    if [ "$(uname -s)" = Linux ] && ! has_system_toolchain; then use_portable_toolchain; fi
}

# configure FOLDER: the same settings as pip's, so that the two share the compiler's cache.
configure() {
    [ ! -f "$1/build.ninja" ] || return 0
    say "Configuring $1"
    cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING -DGPUCHECK_PORTABLE=ON -DGPUCHECK_DOWNLOADS="$cache/downloads" \
        "${cmake_options[@]}" >&2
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

# PyTorch comes from conda-forge, since PyPI's brings gigabytes of CUDA libraries.
install_python() {
    conda_install "$cache/python" python=3.12 pip pytorch-cpu torchvision actionlint
    if ! cmp --silent "$root/tests/requirements.txt" "$cache/python/requirements.txt"; then
        say "Installing the Python tools of tests/requirements.txt"
        "$python" -m pip install --quiet --root-user-action=ignore --requirement "$root/tests/requirements.txt" >&2
        cp "$root/tests/requirements.txt" "$cache/python/requirements.txt"
    fi
}
