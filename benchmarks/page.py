"""From a press on the page's pad to its first sample out of the worklet, and what frozen pages cost."""

import contextlib
import time

import numpy as np

from tests.support.browser import INSECURE_HOST, chromium, on_pad, opened
from tests.support.rig import Daemon

N_PRESSES = 60
# A browser computes several blocks in one burst. A sample counts as out at its own place in the burst.
_ONSETS = """async () => {
  const source = `registerProcessor("onsets", class extends AudioWorkletProcessor {
    process([[input]]) {
      const now = Date.now();
      if (now - (this.before ?? 0) > 2) this.burst = [now, currentFrame];
      this.before = now;
      const at = input?.findIndex((sample) => Math.abs(sample) > 1e-4) ?? -1;
      if (at >= 0 && currentFrame - (this.loud ?? 0) > 2400)
        this.port.postMessage(this.burst[0] + (1000 * (currentFrame + at - this.burst[1])) / sampleRate);
      if (at >= 0) this.loud = currentFrame;
      return true;
    }
  })`;
  const file = new Blob([source], { type: "text/javascript" });
  await tapped.context.audioWorklet.addModule(URL.createObjectURL(file));
  const node = new AudioWorkletNode(tapped.context, "onsets", { numberOfOutputs: 0 });
  tapped.connect(node);
  node.port.onmessage = ({ data }) => delays.push(data - pressed);
}"""
_PRESSES = """() => {
  window.delays = [];
  addEventListener("pointerdown", (at) => (window.pressed = Date.now() - performance.now() + at.timeStamp));
}"""
_SCRIPT_ONSETS = """() => {
  let wasSilent = true;
  tapped.addEventListener("audioprocess", ({ outputBuffer }) => {
    const at = outputBuffer.getChannelData(0).findIndex((sample) => Math.abs(sample) > 1e-4);
    if (at >= 0 && wasSilent) delays.push(Date.now() + (at + outputBuffer.length) / 48 - pressed);
    wasSilent = at < 0;
  });
}"""


def main(options):
    with Daemon("--device", "web") as daemon, chromium() as browser:
        insecure = daemon.page.replace("127.0.0.1", INSECURE_HOST)
        for name, address, tap in (
            ("worklet", daemon.page, _ONSETS),
            ("no worklet", insecure, _SCRIPT_ONSETS),
        ):
            with opened(browser, address, bypass_csp=True) as page:
                page.get_by_role("button", name="Listen here").click()
                page.wait_for_function("() => window.tapped")
                page.evaluate(_PRESSES)
                page.evaluate(tap)
                time.sleep(3)
                report(name, page, daemon)
                if tap == _ONSETS:
                    daemon.send("/latentd/mode", "drone")
                    time.sleep(drone_s := 60 * (options.minutes or 3))
                    daemon.send("/latentd/mode", "strike")
                    report(f"{name}, straight after a drone of {drone_s:g} s", page, daemon)
    for n_sockets in (0, 32):
        with Daemon("--device", "web", "--mode", "drone") as daemon, contextlib.ExitStack() as stack:
            for number in range(n_sockets):
                stack.enter_context(daemon.websocket(("/live", "/sound")[number % 2]))
            before = daemon.status()
            time.sleep(14)
            after, megabytes = daemon.status(), daemon.processes()[0].memory_info().rss >> 20
            blocks, late = (after[name] - before[name] for name in ("blocks", "late_blocks"))
            print(
                f"{n_sockets} frozen sockets: {late} late blocks in {blocks}; control process {megabytes} MB"
            )


def report(name, page, daemon):
    random, before = np.random.default_rng(0), daemon.status()
    page.evaluate("delays.length = 0")
    for _ in range(N_PRESSES):
        daemon.send("/latentd/panic")
        time.sleep(random.uniform(0.2, 0.3))
        page.mouse.click(*on_pad(page, *random.uniform(0.05, 0.95, 2)))
        time.sleep(0.15)
    daemon.send("/latentd/panic")
    delays_ms = page.evaluate("delays")
    p50, p95, worst = np.percentile(delays_ms, [50, 95, 100])
    late = daemon.status()["late_blocks"] - before["late_blocks"]
    print(
        f"{name}: median {p50:.0f} ms, 95th {p95:.0f} ms, worst {worst:.0f} ms; "
        f"{len(delays_ms)} onsets for {N_PRESSES} presses, {late} late blocks",
        flush=True,
    )
