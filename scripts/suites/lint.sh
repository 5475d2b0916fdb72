# shellcheck shell=bash
# Formatting and static analysis of the C, C++, Java, shell and Python.
need_packages clang clang-format clang-tidy shellcheck flake8 black default-jdk-headless

# The fixtures stay as they were written.
files() {
    find support queues runtime kernels barriers harness include examples packaging scripts tests .ci \
        recorder subjects -path tests/fixtures -prune -o -type f "$@" -print0
}

files \( -name '*.[ch]' -o -name '*.cc' -o -name '*.java' \) | xargs -0 clang-format --dry-run -Werror
files \( -name '*.sh' -o -name '*.bash' -o -perm -u+x \) ! -name '*.py' | xargs -0 shellcheck --external-sources
black --quiet --check --diff scripts tests
flake8 scripts tests
javac -Xlint:all -Werror --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED \
    -d build-test/java scripts/barrierbench/jvm/java/*.java

quietly cmake -S . -B build-test/lint -DBARRIERBENCH_TESTS=ON \
    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_C_FLAGS=-DBB_SHARE_ALL_KERNELS
quietly run-clang-tidy -quiet -p build-test/lint -j "$(nproc)"
quietly clang-tidy -quiet examples/*.c -- -O2 -Iinclude -I.
