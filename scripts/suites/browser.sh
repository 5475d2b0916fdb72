# shellcheck shell=bash
# report.html in headless Chromium.
need_packages chromium chromium-driver python3-selenium
use_complete_build
run_marked_tests
