"""report.html in headless Chromium."""

import os
import shutil

import pytest
from results import everything, row
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from sweeps import write_csv

pytestmark = pytest.mark.suite("browser")

MARKUP = "</script><img src=x onerror=document.title=1>"
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage""".split()


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's sandbox does not start as root.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture(scope="module")
def lone_file(barrierbench, tmp_path_factory):
    """Moved away from its plots, as it would be in a mail."""
    folder = tmp_path_factory.mktemp("report")
    rows = everything() + [row(MARKUP, 0.75)]
    rows += [row("zz", 1.5, workload="many", epoch_ops=64 + index) for index in range(300)]
    done = barrierbench.run("report", write_csv(folder / "in.csv", rows), "--out", folder / "out")
    assert done.returncode == 0, done.stderr
    return (folder / "out/report.html").rename(folder / "alone.html")


@pytest.fixture
def page(browser, lone_file):
    browser.get(lone_file.as_uri())
    yield browser
    assert browser.get_log("browser") == []


def column(page, heading):
    return page.execute_script(
        """const table = document.getElementById("table");
        const index = [...table.rows[0].cells].findIndex((th) => th.textContent == arguments[0]);
        return [...table.tBodies[0].rows].map((row) => row.cells[index].textContent);""",
        heading,
    )


def type_filter(page, text):
    field = page.find_element(By.ID, "filter")
    field.send_keys(Keys.CONTROL, "a")
    field.send_keys(text)


@pytest.mark.parametrize("width", [360, 1400])
def test_the_page_fits_and_every_plot_shows(page, width):
    metrics = dict(width=width, height=800, deviceScaleFactor=1, mobile=False)
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    assert page.execute_script("return document.documentElement.scrollWidth") <= width
    assert page.find_element(By.TAG_NAME, "h2").text == "Findings"
    images = page.find_elements(By.TAG_NAME, "img")
    assert len(images) > 10
    assert all(image.get_property("naturalWidth") > 0 for image in images)
    assert all(image.size["width"] >= 320 for image in images)
    assert page.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_table_filters_and_sorts(page):
    assert len(column(page, "barrier")) == 200
    page.find_element(By.ID, "more").click()
    assert len(column(page, "barrier")) == 314

    type_filter(page, "RC- alpha workload=field threads=1 working-set=16k")
    assert page.find_element(By.ID, "count").text == "2 of 314 cases"
    type_filter(page, "workload=field threads=1 16k")
    heading = page.find_element(By.XPATH, "//button[text()='overhead ns']")
    ascending = ["0.500", "0.750", "1.000", "2.000", "10.00", "20.00"]
    for expected in (ascending, ascending[::-1]):
        heading.click()
        assert column(page, "overhead ns") == [*expected, "–", "–"]


def test_each_status_looks_different(page):
    type_filter(page, "workload=field")
    colours = {
        page.find_element(By.CSS_SELECTOR, f"#table .{status} td").value_of_css_property(
            "background-color"
        )
        for status in ("ok", "noisy", "skipped", "failed")
    }
    assert len(colours) == 4


def test_names_stay_text(page):
    assert MARKUP in column(page, "barrier")
    assert MARKUP in page.find_element(By.ID, "findings").text
    assert page.title == "Write barrier costs – barrierbench"
