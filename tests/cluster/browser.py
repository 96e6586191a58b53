"""Headless Chromium, for the console's tests and benchmark. It resolves no name but those under .test, to loopback."""
import os
import shutil
from pathlib import Path
from typing import Any

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def open_browser(downloads: Path, *flags: str) -> WebDriver:
    """The caller must quit() it."""
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        raise FileNotFoundError("install the packages chromium and chromium-driver")
    options: Any = Options()
    options.binary_location = program
    options.accept_insecure_certs = True
    for flag in [*FLAGS, "--window-size=1360,900", *flags, *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return WebDriver(service=Service(driver), options=options)
