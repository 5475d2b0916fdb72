# shellcheck shell=bash
# The other architecture, under qemu-user. It shows that the code does the right thing; the host's
# memory ordering is what the threads see.
# shellcheck source=scripts/sysroot.sh
source "$root/scripts/sysroot.sh"
need_packages qemu-user

other=aarch64
[[ $(uname -m) != aarch64 ]] || other=x86_64
build_for "$other"

/usr/bin/python3 -B -m pytest tests/kernels/test_disassembly.py

program=$root/build-test/$other/barrierbench
declare -A cpus=([aarch64]=neoverse-n1 [x86_64]=max)
export QEMU_CPU=${cpus[$other]}
run_tests "$other" --label-regex 'unit|verify'
quietly "qemu-$other" -L "$sysroot" "$program" atomics --time 1ms

# The recorder, in that architecture's own JVM. qemu-user cannot start a foreign child, so the JVM
# that rewrites classes is the host's.
jvm_root=$root/build-test/jvm-$other
unpack_packages "$other" "$jvm_root" libc6 libgcc-s1 libstdc++6 libzstd1 zlib1g openjdk-17-jre-headless
jvm_programs=$(echo "$jvm_root"/usr/lib/jvm/java-17-openjdk-*/bin)
[[ -e $jvm_programs/launcher ]] || mv "$jvm_programs/java" "$jvm_programs/launcher"
ln -sf "$(command -v java)" "$jvm_programs/java"
emulated() {
    printf '#!/bin/bash\nexec qemu-%s -L %q %q "$@"\n' "$other" "$2" "$3" >"$jvm_root/$1"
    chmod +x "$jvm_root/$1"
}
emulated java "$jvm_root" "$jvm_programs/launcher"
emulated barrierbench "$sysroot" "$program"
JAVA_17=$jvm_root/java BARRIERBENCH=$jvm_root/barrierbench \
    /usr/bin/python3 -B -m pytest tests/recording/test_events.py -k 17-checked

# A core with no LSE takes other kernels, for the barriers that have both.
if [[ $other == aarch64 ]]; then
    export QEMU_CPU=cortex-a57
    barriers=$(nm "$program" | sed -n 's/.* bb_kernel_\(.*\)_field_asm_lse$/\1/p' | tr '_\n' '-,')
    run_tests "$other" --tests-regex 'equivalence|queues'
    qemu-aarch64 -L "$sysroot" "$program" verify --barrier "$barriers" --time 0.2s
    quietly qemu-aarch64 -L "$sysroot" "$program" atomics --time 1ms
fi
