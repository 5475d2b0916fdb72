# shellcheck shell=bash
# A clone, an install, a .deb and a FetchContent project, each used as a stranger would.
need_packages git file dpkg-dev groff-base default-jdk-headless
use_complete_build
run_marked_tests
