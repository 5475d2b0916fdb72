# shellcheck shell=bash
# How much `verify` catches: the broken plug-ins over many seeds, and mutants of the built-in barriers.
use_complete_build
run_marked_tests
