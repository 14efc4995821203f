"""Real Chromium, with a tap on whatever the page sends to its loudspeakers."""

import contextlib
import shutil
import socket

import numpy as np
from playwright.sync_api import sync_playwright

# A name other than localhost makes the page insecure, as it is on a tablet.
INSECURE_HOST = f"{socket.gethostname().lower()}.local"
_FLAGS = [
    "--disable-background-networking",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_TAP = """
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target) {
  if (target === this.context.destination) {
    const analyser = new AnalyserNode(this.context, { fftSize: 32768 });
    connect.call(this, analyser);
    Object.assign(window, { tapped: this, heard: () => {
      const samples = new Float32Array(32768);
      analyser.getFloatTimeDomainData(samples);
      return [...samples];
    } });
  }
  return connect.apply(this, arguments);
};
"""


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        assert program, "install Chromium"
        with contextlib.closing(playwright.chromium.launch(executable_path=program, args=_FLAGS)) as browser:
            yield browser


@contextlib.contextmanager
def opened(browser, address, **options):
    """Fails if the page throws."""
    with browser.new_context(**{"viewport": {"width": 1280, "height": 860}} | options) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.add_init_script(_TAP)
        page.goto(address)
        page.locator("body:not(.offline)").wait_for()
        yield page
        assert errors == []


def on_pad(page, x, y):
    box = page.locator("#pad").bounding_box()
    return box["x"] + x * box["width"], box["y"] + (1 - y) * box["height"]


def drag(page, *points, steps=12):
    page.mouse.move(*on_pad(page, *points[0]))
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*on_pad(page, *point), steps=steps)
    page.mouse.up()


def heard(page):
    """The last 0.68 s, in mono."""
    return np.array(page.evaluate("window.heard?.() ?? [0]"))
