# shellcheck shell=bash
# Counters and NUMA, in emulated arm64 machines that have a PMU and four nodes.
# shellcheck source=scripts/sysroot.sh
source "$root/scripts/sysroot.sh"
need_packages qemu-system-arm cpio

build_for aarch64
kernel=$(foreign_apt aarch64 apt-cache depends linux-image-cloud-arm64 |
    awk '/Depends: linux-image/ { print $2; exit }')
unpack_packages aarch64 "$root/build-test/guest-system" "$kernel" busybox-static

GUEST_SYSTEM=$root/build-test/guest-system GUEST_SYSROOT=$sysroot run_marked_tests
