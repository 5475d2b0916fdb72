# shellcheck shell=bash
# `record` on Debian's JDK 17 and conda-forge's 21 and 25, and its check against G1's own log.
need_packages libh2-java libxalan2-java librhino-java
JAVA_17=$(echo /usr/lib/jvm/java-17-openjdk-*/bin/java)
export JAVA_17
for version in 21 25; do
    once "jdk-$version" conda_packages "$root/build-test/jdk-$version" "openjdk=$version"
    export "JAVA_$version=$root/build-test/jdk-$version/bin/java"
done
use_complete_build
run_marked_tests
