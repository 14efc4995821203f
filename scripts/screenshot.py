"""Takes docs/page.png. Run it as `python -m scripts.screenshot`."""

import time

from tests.support.browser import chromium, drag, opened
from tests.support.rig import Daemon

STROKE = [(0.15, 0.65), (0.38, 0.68), (0.48, 0.82), (0.66, 0.82), (0.83, 0.64), (0.84, 0.38), (0.4, 0.32)]

if __name__ == "__main__":
    with (
        Daemon("--device", "web") as daemon,
        chromium() as browser,
        opened(browser, daemon.page, viewport={"width": 1400, "height": 1010}) as page,
    ):
        draw = page.get_by_role("button", name="Draw", exact=True)
        draw.click()
        drag(page, *STROKE)
        draw.click()
        page.locator("#notice:empty").wait_for(state="attached")
        daemon.wait_for(step=0)
        daemon.wait_for(transport=True, region="Am3")
        time.sleep(0.1)
        page.screenshot(path="docs/page.png")
