# shellcheck shell=bash
# Shared by scripts/bench and scripts/test. It prints only to standard error, so that
# `scripts/bench --csv -` carries nothing but the CSV.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

build_packages=(cmake make gcc g++ libbenchmark-dev libpapi-dev libnuma-dev libzstd-dev
    libzydis-dev python3-scipy python3-matplotlib python3-jinja2 python3-tqdm)
# The build makes the recorder only if it finds these.
recorder_packages=(default-jdk-headless libasm-java)

say() {
    echo "$*" >&2
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        say "This needs root, and there is no sudo. As root, run: $*"
        return 1
    fi
}

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "Not a Debian system; assuming that the equivalents of these are installed: $*"
        return
    fi
    local package missing=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} > 0)); then
        say "Installing missing packages: ${missing[*]}"
        # One unreachable repository must not stop an install that does not need it.
        as_root apt-get -qq update >&2 || true
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get -qq install -y --no-install-recommends "${missing[@]}" >&2
    fi
}

# Shows a command's output only if it fails.
quietly() {
    local output
    if ! output=$("$@" 2>&1); then
        say "$output"
        return 1
    fi
}

# conda_packages FOLDER SPECIFICATION... installs packages that Debian lacks from conda-forge, as in
# `conda_packages "$root/build-test/jdk-25" openjdk=25`. It does nothing if FOLDER has just these.
conda_packages() {
    local folder=$1
    shift
    if [[ $(cat "$folder/packages" 2>/dev/null) == "$*" ]]; then
        return
    fi
    if ! command -v micromamba >/dev/null; then
        say "Installing $* needs micromamba on PATH. Debian 12 has no package of it, so install" \
            "it as the Mamba project's manual says, and run this again."
        return 1
    fi
    say "Installing from conda-forge: $*"
    rm -rf "$folder"
    quietly micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge \
        "$@" || return
    echo "$*" >"$folder/packages"
}

# build FOLDER [CMAKE OPTION...]
build() {
    local folder=$1
    shift
    quietly cmake -S "$root" -B "$folder" "$@"
    quietly cmake --build "$folder" --parallel "$(nproc)"
}
