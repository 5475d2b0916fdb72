# shellcheck shell=bash
# Builds for an architecture against a private sysroot, for the suites that run under QEMU.
# The machine's own package state is left alone. An ARCHITECTURE is aarch64 or x86_64.

declare -A debian_architectures=([aarch64]=arm64 [x86_64]=amd64)

sysroot_packages=(libc6 libgcc-s1 libstdc++6 libpapi-dev libpapi7.0 libsde1 libpfm4 libpfm4-dev
    libnuma-dev libnuma1 libbenchmark-dev libbenchmark1debian libcmocka-dev libcmocka0
    libzstd-dev libzstd1 libzydis-dev libzydis4.0 libzycore-dev libzycore1.4)

# foreign_apt ARCHITECTURE PROGRAM ARGUMENT... runs apt on the machine's sources with private state.
foreign_apt() {
    local state=$root/build-test/apt-$1 architecture=${debian_architectures[$1]} program=$2
    shift 2
    if [[ ! -f $state/updated ]]; then
        mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
        touch "$state/status"
        cat >"$state/apt.conf" <<END
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::State::Lists "$state/lists";
Dir::State::status "$state/status";
Dir::Cache "$state/cache";
END
        # One unreachable repository must not stop a download that does not need it.
        apt-get -c "$state/apt.conf" -qq update >&2 && touch "$state/updated"
    fi
    "$program" -c "$state/apt.conf" "$@"
}

# unpack_packages ARCHITECTURE FOLDER PACKAGE... does nothing if FOLDER holds just these already.
unpack_packages() {
    local architecture=$1 folder=$2 file
    shift 2
    if [[ $(cat "$folder/packages" 2>/dev/null) == "$*" ]]; then
        return
    fi
    say "Unpacking $architecture packages into $folder"
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && foreign_apt "$architecture" apt-get -qq download "$@")
    for file in "$folder"/*.deb; do
        dpkg-deb --extract "$file" "$folder"
        rm "$file"
    done
    # An absolute link would lead out of the folder.
    find "$folder" -type l -lname '/*' -print0 | while IFS= read -r -d '' file; do
        ln -sfnr "$folder$(readlink "$file")" "$file"
    done
    echo "$*" >"$folder/packages"
}

# build_for ARCHITECTURE builds into build-test/ARCHITECTURE, makes that the build under test, and
# sets $sysroot.
build_for() {
    local architecture=$1
    sysroot=$root/build-test/sysroot-$architecture
    if [[ $architecture != "$(uname -m)" ]]; then
        need_packages "g++-${architecture/_/-}-linux-gnu"
    fi
    once "sysroot-$architecture" unpack_packages "$architecture" "$sysroot" "${sysroot_packages[@]}"
    CFLAGS=-DBB_SHARE_MOST_RARE_LOOPS build_tests "$architecture" --toolchain "$root/cmake/Toolchain.cmake" \
        -DBARRIERBENCH_TARGET="$architecture" -DBARRIERBENCH_SYSROOT="$sysroot"
    export BARRIERBENCH=$root/build-test/$architecture/barrierbench
    export OBJDUMP=$architecture-linux-gnu-objdump
}
