# shellcheck shell=bash
# A clone, an install, a .deb and a FetchContent project, each used as a stranger would.
need_packages git file dpkg-dev groff-base default-jdk-headless
pytest_on_plain_build tests/package
