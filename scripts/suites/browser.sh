# shellcheck shell=bash
# report.html in headless Chromium.
need_packages chromium chromium-driver python3-selenium
pytest_on_plain_build tests/browser
