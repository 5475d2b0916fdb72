# shellcheck shell=bash
# Formatting and static analysis of the C, C++, shell and Python.
install_packages clang clang-format clang-tidy shellcheck flake8 black

files() {
    find queues barriers harness scripts tests .ci -type f "$@" -print0
}

files \( -name '*.[ch]' -o -name '*.cc' \) | xargs -0 clang-format --dry-run -Werror
files \( -name '*.sh' -o -perm -u+x \) ! -name '*.py' | xargs -0 shellcheck --external-sources
black --quiet --check --diff scripts tests
flake8 scripts tests

quietly cmake -S . -B build-test/lint -DBARRIERBENCH_TESTS=ON \
    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
quietly run-clang-tidy -quiet -p build-test/lint -j "$(nproc)"
