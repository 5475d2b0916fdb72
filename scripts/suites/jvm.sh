# shellcheck shell=bash
# `jvm` on Debian's JDK, or on that of JAVA_HOME.
need_packages default-jdk-headless
pytest_on_plain_build tests/jvm
