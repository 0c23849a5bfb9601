import os
import shutil

import pytest
from helpers import strokes_on
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_sample_image

import somseg

settings.register_profile(
    "quick",
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def photo():
    return load_sample_image("china.jpg")[::2, ::2].copy()


@pytest.fixture(scope="session")
def flower():
    return load_sample_image("flower.jpg")[::2, ::2].copy()


@pytest.fixture(scope="session")
def taught(photo):
    return somseg.fit([photo], scribbles=[strokes_on(somseg.segment(photo, n_regions=5).regions)])


def needs(present, what):
    """Skip on a machine without something, but never in CI, which installs it."""
    if not present:
        (pytest.fail if os.environ.get("SOMSEG_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    from selenium import webdriver

    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    needs(chromium and driver, "chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", f"user-data-dir={tmp_path_factory.mktemp('browser')}"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root otherwise.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened
