# shellcheck shell=bash
# The manual's commands, columns and names.
need_packages default-jdk-headless
pytest_on_plain_build tests/docs
