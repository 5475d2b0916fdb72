# shellcheck shell=bash
# The lock-free queue set and the card protocols, model-checked.
need_packages spin
run_marked_tests
