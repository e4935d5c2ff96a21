"""Driving the flame graph's page in headless Chromium."""

import json
import os
import shutil

import pytest

from machine import need

webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")

ROW_HEIGHT = 21
Keys = webdriver.Keys


def start_browser(scratch):
    """Chromium leaves files in its TMPDIR, which is `scratch`."""
    need("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "window-size=1400,900",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options=options, service=webdriver.chrome.service.Service(
        shutil.which("chromedriver"), env={**os.environ, "TMPDIR": str(scratch)}))


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.opened = set()

    def open(self, path, fragment=""):
        self.opened.add(path.as_uri())
        self.browser.get("about:blank")
        self.browser.get(path.as_uri() + fragment)
        return self

    def complaints(self):
        """What reached the console, and each request for anything but the page itself."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return [*self.browser.get_log("browser"),
                *(url for url in urls if url not in self.opened and not url.startswith("data:"))]

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def rows(self):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('#rows tr')]"
            ".map(row => [...row.cells].map(cell => cell.textContent))")

    def actions(self):
        return webdriver.ActionChains(self.browser, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def pointing(self, selector, share, y, actions=None):
        """Actions that move the pointer to a share of an element's width, y pixels down."""
        box, actions = self.find(selector).rect, actions or self.actions()
        actions.w3c_actions.pointer_action.move_to_location(
            round(box["x"] + share * box["width"]), round(box["y"] + y))
        actions.w3c_actions.key_action.pause()
        return actions

    def at_box(self, share, depth):
        return self.pointing("#graph-canvas", share, (depth + 0.5) * ROW_HEIGHT)

    def drag_timeline(self, start, end):
        actions = self.pointing("#timeline-canvas", start, 30).click_and_hold()
        self.pointing("#timeline-canvas", end, 30, actions).release().perform()
