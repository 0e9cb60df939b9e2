"""The page of --html in headless Chromium. run.sh installs what this needs."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

GPIPE = os.path.abspath(os.environ["GPIPE"])
QUALITY = Path(__file__).resolve().parents[2] / "graphs/plate_qc.yaml"


def gpipe(folder, *arguments, status=0):
    done = subprocess.run([GPIPE, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr


@pytest.fixture(scope="session")
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1300,900"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.get_log("browser") == []


@pytest.fixture(scope="session")
def plate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plate")
    gpipe(folder, "sample", "plate/{well}.tif", "--pages", "1", "--size", "256")
    os.truncate(folder / "plate/B02.tif", 1000)
    gpipe(folder, "run", QUALITY, "--html", "page.html", "--keep-going", status=1)
    return folder


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def sort_by(browser, name):
    """Returns the rows' first cells."""
    browser.find_element(By.XPATH, f"//*[@id='rows']//button[.='{name}']").click()
    script = "return [...document.querySelectorAll('#rows tbody th')].map((c) => c.textContent)"
    return browser.execute_script(script)


def well(browser, name):
    return find(browser, f".plate a[aria-label={name}]")


def test_sorting_puts_rows_without_a_value_last(browser, plate):
    browser.get((plate / "page.html").as_uri())
    rising = sort_by(browser, "focus")
    assert rising[0] == "F03" and set(rising[-2:]) == {"B02", "C04"}
    falling = sort_by(browser, "focus")
    assert falling[:-2] == rising[:-2][::-1] and set(falling[-2:]) == {"B02", "C04"}
    assert sort_by(browser, "brightness")[-3] == "E09"
    assert sort_by(browser, "verdict")[:2] == ["F03", "C04"]
    assert sort_by(browser, "well") == sorted(rising)


def test_the_map_takes_the_colours_of_the_chosen_column(browser, plate):
    def colours():
        names = ("A01", "A02", "C04", "E09", "F03")
        return [well(browser, name).value_of_css_property("background-color") for name in names]

    browser.get((plate / "page.html").as_uri())
    assert well(browser, "C04").get_attribute("title") == "C04: 0"
    sort_by(browser, "focus")  # The wells must still find their own rows.
    chooser = Select(find(browser, "#colouring select"))
    chooser.select_by_visible_text("qc.csv: verdict")
    assert colours()[0] == colours()[1] and len(set(colours())) == 4
    assert "blurred (1)" in find(browser, "#legend").text
    chooser.select_by_visible_text("qc.csv: clipped_percent")
    assert colours().count(colours()[0]) == 4 and colours()[3] != colours()[0]
    assert well(browser, "B02").text == "×"


def test_a_well_leads_to_its_picture(browser, plate):
    browser.get((plate / "page.html").as_uri())
    well(browser, "H07").click()
    assert find(browser, "tr:target th").text == "H07"
    thumbnail = find(browser, "tr:target img")
    script = "const image = arguments[0]; return image.decode().then(() => image.naturalWidth)"
    assert browser.execute_script(script, thumbnail) == 256
    thumbnail.click()
    assert browser.current_url == (plate / "out/qc/H07.jpg").as_uri()


def test_the_settings_of_a_sweep_stand_side_by_side(browser, plate):
    words = ["--only", "well=A01", "--sweep", "radius=20,40", "--sweep", "spacing=3,7,11"]
    gpipe(plate, "run", QUALITY, *words, "--html", "sweep.html")
    browser.get((plate / "sweep.html").as_uri())
    places = [image.location for image in browser.find_elements(By.CSS_SELECTOR, ".settings img")]
    assert (len({at["y"] for at in places}), len({at["x"] for at in places})) == (2, 3)


def test_ten_thousand_data_sets_open_within_three_seconds(browser, tmp_path):
    gpipe(tmp_path, "sample", "one.tif", "--pages", "1", "--size", "48")
    for i in range(10_000):
        name = f"{i // 384}_{chr(65 + i // 24 % 16)}{i % 24 + 1:02}.tif"
        os.link(tmp_path / "one.tif", tmp_path / name)
    words = ["input={plate}_{well}.tif", "name={plate}_{well}", "radius=9"]
    gpipe(tmp_path, "run", QUALITY, *words, "--html", "page.html")
    seconds = []
    for _ in range(3):
        browser.get("about:blank")
        start = time.monotonic()
        browser.get((tmp_path / "page.html").as_uri())
        browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        seconds.append(time.monotonic() - start)
    print("seconds to open:", seconds)
    assert browser.execute_script("return document.querySelector('#rows').rows.length") == 10_002
    assert min(seconds) < 3
