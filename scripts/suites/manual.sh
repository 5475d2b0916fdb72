# shellcheck shell=bash
# The manual's commands, columns and names.
need_packages default-jdk-headless
use_complete_build
run_marked_tests
