"""report.html in headless Chromium."""

import os
import shutil
import urllib.request
import xml.etree.ElementTree as xml

import pytest
from results import everything, row
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from sweeps import write_csv

pytestmark = pytest.mark.suite("browser")

MARKUP = "</script><img src=x onerror=document.title=1>"
ORIGIN = dict(started="2027-01-02T03:04:05Z", commit="0123456789ab", os_kernel="Linux 6.1.0")
ORIGIN |= dict(command="barrierbench sweep <mine>.toml", processes=8, version="0.2.0")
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
    replay = dict(workload="trace", trace="javac", working_set_bytes="", stores_per_us=20)
    replay |= dict(slowdown_percent=5, slowdown_percent_low=2.5, slowdown_percent_high=10)
    rows += [row("card-cond", 2.5, **replay, name="card-cond/asm/trace/trace:javac")]
    rows = [dict.fromkeys(replay, "") | ORIGIN | each for each in rows]
    done = barrierbench.run("report", write_csv(folder / "in.csv", rows), "--out", folder / "out")
    assert done.returncode == 0, done.stderr
    return (folder / "out/report.html").rename(folder / "alone.html")


@pytest.fixture
def page(browser, lone_file, request):
    width, scheme = getattr(request, "param", (1400, "light"))
    metrics = dict(width=width, height=800, deviceScaleFactor=1, mobile=False)
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    media = dict(features=[dict(name="prefers-color-scheme", value=scheme)])
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
    browser.scheme = scheme
    browser.get(lone_file.as_uri())
    yield browser
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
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


def saved(link):
    with urllib.request.urlopen(link.get_attribute("href")) as stream:
        return stream.read().decode()


def is_on_screen(page, element):
    top = page.execute_script("return arguments[0].getBoundingClientRect().top", element)
    return -1 <= top < 800


ON_EACH_SCREEN = pytest.mark.parametrize("page", [(360, "dark"), (1400, "light")], indirect=True)
# The least contrast of any text with what is behind it, as WCAG defines that; and the page's own
# luminance.
CONTRAST = """
const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((x) => x / 255)
  .map((x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4))
  .reduce((sum, x, index) => sum + x * [0.2126, 0.7152, 0.0722][index], 0);
const behind = (node) => {
  const colour = getComputedStyle(node).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : luminance(colour);
};
const ratios = [...document.querySelectorAll("body *:not(script)")]
  .filter((node) => [...node.childNodes].some((child) => child.data?.trim()))
  .map((node) => [luminance(getComputedStyle(node).color) + 0.05, behind(node) + 0.05])
  .map((pair) => Math.max(...pair) / Math.min(...pair));
return [Math.min(...ratios), behind(document.body)];
"""


@ON_EACH_SCREEN
def test_the_page_is_legible_and_every_plot_shows(page):
    contrast, luminance = page.execute_script(CONTRAST)
    assert contrast >= 4.5 and (luminance < 0.1) == (page.scheme == "dark")
    assert page.find_element(By.TAG_NAME, "h2").text == "Cost to recorded programs"
    listed, sections, broken = page.execute_script(
        """const all = (query) => [...document.querySelectorAll(query)];
        return [all("nav a").map((link) => link.hash), all("section").map((s) => `#${s.id}`),
          all("a[href^='#']").filter((a) => !document.getElementById(a.hash.slice(1))).length];"""
    )
    assert listed == sections and broken == 0
    images = page.find_elements(By.TAG_NAME, "img")
    assert len(images) > 10
    assert all(image.get_property("naturalWidth") > 0 for image in images)
    assert all(image.size["width"] >= 320 for image in images)
    assert page.execute_script("return performance.getEntriesByType('resource')") == []


@ON_EACH_SCREEN
def test_a_reader_changes_the_unit_looks_a_barrier_up_and_cites_the_page(page):
    programs = page.find_element(By.ID, "programs")
    assert "5.0 (2.5 to 10.0)" in programs.text and "2.500" not in programs.text
    programs.find_element(By.CSS_SELECTOR, "[value=ns]").click()
    assert "2.500 ± 0.001" in programs.text and "5.0 (" not in programs.text
    assert "card-cond & 5.0 (2.5 to 10.0)" in saved(
        programs.find_element(By.LINK_TEXT, "costs.tex")
    )

    programs.find_element(By.LINK_TEXT, "card-cond").click()
    steps = page.find_element(By.CSS_SELECTOR, ":target")
    assert is_on_screen(page, steps) and "as card, unless the card is dirty" in steps.text
    steps.find_element(By.LINK_TEXT, "card").click()
    assert "After: dirty the card" in page.find_element(By.CSS_SELECTOR, ":target").text
    terms, headings = page.execute_script(
        """return ["#glossary dt", "#table th"].map(
          (query) => [...document.querySelectorAll(query)].map((node) => node.textContent));"""
    )
    assert {*headings, "field", "null", "javac"} - set(terms) == {"barrier", "workload"}

    facts = page.find_element(By.ID, "systems").text
    for fact in (
        "2027-01-02",
        "0123456789ab",
        "Linux 6.1.0",
        ORIGIN["command"],
        "48 measuring proc",
    ):
        assert fact in facts
    page.find_element(By.LINK_TEXT, "How to cite").click()
    page.find_element(By.CLASS_NAME, "copy").click()
    assert page.execute_script("return getSelection().toString()").strip() == (
        "Write barrier costs. Measured with barrierbench 0.2.0 (commit 0123456789ab) on Model 1, "
        "under Linux 6.1.0, built by gcc 12, 2027-01-02."
    )


@ON_EACH_SCREEN
def test_a_reader_plots_any_case_and_takes_the_plot_away(page):
    type_filter(page, "beta")
    page.find_element(By.ID, "plot").click()
    plot = xml.fromstring(saved(page.find_element(By.LINK_TEXT, "Save this plot")))
    text = " ".join(plot.itertext())
    assert (
        "card 2.000 ± 0.050" in text and "rc-atomic 20.00 ± 0.497" in text and "alpha" not in text
    )
    assert "Overhead: field, machine beta, threads 1, working set 16K" in text
    assert "Measured on beta, Model 1. Means and 95% intervals of 3 runs." in text
    widths = [float(bar.get("width")) for bar in plot if bar.get("opacity")]
    assert widths[1] == pytest.approx(10 * widths[0])
    assert page.find_element(By.CSS_SELECTOR, "#own-plot img").size["width"] >= 320

    page.find_element(By.CSS_SELECTOR, "#table td a").click()
    assert page.find_element(By.CSS_SELECTOR, ":target b").text == "card"
    type_filter(page, "status=failed")
    page.find_element(By.ID, "plot").click()
    assert page.find_element(By.ID, "own-plot").text == "None of these cases has a figure."


@pytest.mark.parametrize("page", [(360, "dark")], indirect=True)
def test_a_phone_shows_a_cases_figure_without_scrolling(page):
    type_filter(page, "javac")
    figure = page.find_element(By.XPATH, "//*[@id='table']//td[text()='2.500']")
    assert figure.location["x"] + figure.size["width"] <= 360
    headings = page.find_elements(By.CSS_SELECTOR, "#table th")
    assert [each.get_property("textContent") for each in headings[4:6]] == ["workload", "trace"]


def test_the_table_filters_and_sorts(page):
    assert len(column(page, "barrier")) == 200
    page.find_element(By.ID, "more").click()
    assert len(column(page, "barrier")) == 315

    type_filter(page, "RC- alpha workload=field threads=1 working-set=16k")
    assert page.find_element(By.ID, "count").text == "2 of 315 cases"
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
    assert MARKUP in page.find_element(By.ID, "loops").text
    assert MARKUP in page.find_element(By.ID, "glossary").text
    type_filter(page, "onerror")
    page.find_element(By.ID, "plot").click()
    plot = xml.fromstring(saved(page.find_element(By.LINK_TEXT, "Save this plot")))
    assert MARKUP in plot.itertext()
    assert page.title == "Write barrier costs – barrierbench"
