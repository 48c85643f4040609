"""Headless Chromium, driven over its DevTools protocol as a player would drive it."""
import base64
import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import harness

FLAGS = [
    "--headless", "--remote-debugging-port=0", "--no-first-run", "--no-proxy-server",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--disable-quic", "--disable-extensions", "--disable-dev-shm-usage", "--disable-breakpad",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-angle=swiftshader", "--enable-unsafe-swiftshader",  # WebGL with no graphics card
    # For all but WebGL, plain software is cheaper than an emulated card.
    "--disable-gpu-compositing", "--disable-gpu-rasterization", "--disable-accelerated-2d-canvas",
]
POLL_SECONDS = 0.08  # each question wakes three processes
KEY_CODES = {"Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowRight": 39}


def find_chromium():
    for name in (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"):
        if name and (path := shutil.which(name)):
            return path
    raise AssertionError("there is no chromium on PATH; set CHROMIUM to name one")


class Browser:
    """One tab. Use it as a context manager.

    `density` is device pixels to a CSS pixel. A low one keeps the layout and paints far less."""

    def __init__(self, width=800, height=560, density=1):
        self.size, self.density = (width, height), density
        self._ids = itertools.count(1)
        self._exits = contextlib.ExitStack()
        self._session = {}

    def __enter__(self):
        try:
            self._launch()
        except BaseException:
            self._exits.close()
            raise
        return self

    def __exit__(self, *error):
        self._exits.close()

    def _launch(self):
        profile = Path(self._exits.enter_context(
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        process = subprocess.Popen(
            [find_chromium(), *FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._exits.callback(process.wait)
        self._exits.callback(process.terminate)
        announced = profile / "DevToolsActivePort"
        port, path = harness.wait_for(
            lambda: announced.exists() and len(words := announced.read_text().split()) == 2
            and words, "Chromium to start")
        self._devtools = harness.Client(f"ws://127.0.0.1:{port}{path}")
        self._exits.callback(self._devtools.close)
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.resize(*self.size)

    def call(self, method, **params):
        number = next(self._ids)
        self._devtools.send({"id": number, "method": method, "params": params, **self._session})
        answer = self._devtools.expect(id=number)
        if "error" in answer:
            raise AssertionError(f"{method}: {answer['error']}")
        return answer["result"]

    def resize(self, width, height, mobile=False):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=self.density, mobile=mobile)

    def open(self, url):
        """Loads a page afresh, even if only its # differs."""
        for address in ("about:blank", url):
            self.call("Page.navigate", url=address)
            self._devtools.expect(method="Page.loadEventFired")

    def run(self, source):
        """The value of a JavaScript expression, awaited."""
        answer = self.call("Runtime.evaluate", expression=source, awaitPromise=True,
                           returnByValue=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{source}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def until(self, source):
        """Waits until an expression is true, and returns its value."""
        try:
            return harness.wait_for(lambda: self.run(source) or time.sleep(POLL_SECONDS), source)
        except AssertionError as error:
            page = self.run("document.body.innerText")
            raise AssertionError(f"{error}\n{self.take_errors()}\n{page}") from None

    def until_text(self, selector, text):
        self.until(f"document.querySelector({selector!r})?.innerText.includes({text!r})")

    def take_errors(self):
        """What the page has thrown, or logged as an error, since the last call."""
        events = [message.get("params", {}) for message in self._devtools.received]
        self._devtools.received.clear()
        return [event for event in events if "exceptionDetails" in event
                or "error" in (event.get("type"), event.get("entry", {}).get("level"))]

    def mouse(self, kind, x, y, **details):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **details)

    def click_at(self, x, y, button="left"):
        for kind in ("Pressed", "Released"):
            self.mouse(kind, x, y, button=button, clickCount=1)

    def click(self, selector, text=""):
        """Clicks the first element that matches, holds the text and is not covered."""
        self.click_at(*self.until(f"""[...document.querySelectorAll({selector!r})].map((node) => {{
            if (!node.checkVisibility() || !node.innerText.includes({text!r})) return;
            node.scrollIntoView({{ block: "nearest" }});
            const box = node.getBoundingClientRect();
            const middle = [box.x + box.width / 2, box.y + box.height / 2];
            return node.contains(document.elementFromPoint(...middle)) && middle;
        }}).find(Boolean)"""))

    def type(self, selector, text):
        """Replaces what an input holds."""
        self.click(selector)
        self.run("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def press(self, key):
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        details = {"key": key, "code": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **details)
        self.call("Input.dispatchKeyEvent", type="keyUp", **details)

    def touch(self, *stages):
        """Each stage is where the fingers are next."""
        for index, fingers in enumerate([*stages, []]):
            kind = "touchEnd" if not fingers else "touchMove" if index else "touchStart"
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
            self.call("Input.dispatchTouchEvent", type=kind, touchPoints=points)

    def screenshot(self):
        """As PNG."""
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
