# shellcheck shell=bash
# The types of the Python package. pyproject.toml makes the check strict.
need_packages mypy
mypy --strict
