# shellcheck shell=bash
# The lock-free queue set and the card protocols, model-checked.
need_packages spin
/usr/bin/python3 -B -m pytest tests/models
