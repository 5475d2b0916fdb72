# shellcheck shell=bash
# The other architecture, under qemu-user. It shows that the code does the right thing; the host's
# memory ordering is what the threads see.
# shellcheck source=scripts/sysroot.sh
source "$root/scripts/sysroot.sh"
need_packages qemu-user

other=aarch64
[[ $(uname -m) != aarch64 ]] || other=x86_64
build_for "$other"

pytest_for "$other" tests/binary/test_disassembly.py

# The second Arm core has no LSE, so it takes the load-exclusive/store-exclusive kernels.
declare -A cpus=([aarch64]="neoverse-n1 cortex-a57" [x86_64]=max)
for cpu in ${cpus[$other]}; do
    say "On $cpu"
    QEMU_CPU=$cpu run_tests "$other" --label-regex 'unit|verify'
    quietly "qemu-$other" -cpu "$cpu" -L "$sysroot" "$root/build-test/$other/barrierbench" \
        atomics --time 1ms
done
