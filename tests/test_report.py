"""report.html in a real browser."""

import json
import re

from helpers import save, two_halves

import somseg

AWKWARD = '<img src=x onerror="document.title=1"> #1 100%.png'


def loaded_widths(browser):
    script = """return Promise.all([...document.images].map(
        image => (image.loading = 'eager', image.decode().then(() => image.naturalWidth))))"""
    return browser.execute_script(script)


def test_images_legend_slider_and_failures(browser, tmp_path):
    save(tmp_path / "in" / AWKWARD, two_halves())
    (tmp_path / "in/<!--<script>.jpg").write_text("damaged")
    (tmp_path / "in/slide.czi").touch()
    somseg.segment_files(tmp_path / "in", tmp_path / "out")
    browser.get((tmp_path / "out/report.html").as_uri())
    text = browser.find_element("tag name", "body").text
    assert AWKWARD in text and "<!--<script>.jpg" in text and "own classes" in text and text.count("50.0%") == 2
    assert "slide.czi" in browser.find_element("id", "skipped").text
    assert loaded_widths(browser) == [80] * 3 and browser.title == "somseg report"
    browser.find_element("id", "opacity").send_keys("\ue011")  # Home.
    assert browser.find_element("class name", "overlay").value_of_css_property("opacity") == "0"


def test_five_thousand_images_are_paged_and_filtered(browser, tmp_path):
    somseg.segment_files(save(tmp_path / "a.png", two_halves()), tmp_path / "out")
    report = tmp_path / "out/report.html"
    data = re.search(r'application/json">(.*?)</script>', report.read_text(), re.DOTALL)[1]
    run, image = json.loads(data)
    report.write_text(
        report.read_text().replace(data, json.dumps([run, *(image | {"name": f"n{i}"} for i in range(5000))]))
    )
    browser.get(report.as_uri())
    browser.find_element("id", "next").click()
    assert [each.text.split()[0] for each in browser.find_elements("tag name", "h3")] == [
        f"n{i}" for i in range(24, 48)
    ]
    browser.find_element("id", "filter").send_keys("n4999")
    assert len(browser.find_elements("tag name", "article")) == 1
