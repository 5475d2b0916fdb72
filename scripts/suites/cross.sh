# shellcheck shell=bash
# The other architecture, under qemu-user. It shows that the code does the right thing; the host's
# memory ordering is what the threads see.
# shellcheck source=scripts/sysroot.sh
source "$root/scripts/sysroot.sh"
install_packages qemu-user

other=aarch64
[[ $(uname -m) != aarch64 ]] || other=x86_64
build_for "$other"

pytest_for "$other" tests/binary/test_disassembly.py

if [[ $other == x86_64 ]]; then
    QEMU_CPU=max run_tests "$other" --label-regex 'unit|verify'
else
    QEMU_CPU=neoverse-n1 run_tests "$other" --label-regex 'unit|verify'
    # No LSE, so the counting barriers take their load-exclusive/store-exclusive kernels.
    without_lse=(qemu-aarch64 -cpu cortex-a57 -L "$sysroot" "$root/build-test/aarch64/barrierbench")
    "${without_lse[@]}" verify --barrier 'rc-*' --time 0.2s
fi
