# shellcheck shell=bash
# `jvm` on Debian's JDK, or on that of JAVA_HOME.
need_packages default-jdk-headless libasm-java
use_complete_build
run_marked_tests
