# shellcheck shell=bash
# The manual's commands, columns and names.
need_packages default-jdk-headless
use_plain_build
run_marked_tests
