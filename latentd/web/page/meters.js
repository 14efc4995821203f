// What latentd reports: levels, the spectrum, its timing, the monitor and the log.

import { byId, clamp, fitCanvas, notify, setText } from "./dom.js";
import { watch } from "./live.js";

const [FLOOR_DB, TOP_DB] = [-85, -15];
const HEALTH_EVERY_MS = 500;

watch("sound", ({ peaks_db, spectrum_db }) => {
  [...byId("levels").children].forEach((meter, channel) => (meter.value = peaks_db[channel]));
  const { context, width, height } = fitCanvas(byId("spectrum"));
  const pitch = width / spectrum_db.length;
  spectrum_db.forEach((db, band) => {
    const share = clamp((db - FLOOR_DB) / (TOP_DB - FLOOR_DB));
    context.fillStyle = `rgb(${45 + 210 * share} ${110 + 80 * share} ${110 - 35 * share})`;
    context.fillRect(band * pitch, height, pitch - 1, -1 - share * (height - 1));
  });
});

let shownAt = -Infinity;
let lateBefore;
watch("status", ({ playing, device, voices, block_ms, block_size, sample_rate, late_blocks, midi_inputs }) => {
  if (performance.now() - shownAt < HEALTH_EVERY_MS) return;
  shownAt = performance.now();
  const block = `block ${block_ms.p99.toFixed(2)} of ${((1000 * block_size) / sample_rate).toFixed(2)} ms`;
  setText(byId("health"), playing ? `voices ${voices} · ${block} · ${late_blocks} late` : "waiting for the device");
  byId("health").title = `${device}. The block time is the 99th percentile.`;
  byId("health").classList.toggle("late", !playing || late_blocks > (lateBefore ?? late_blocks));
  lateBefore = late_blocks;
  setText(byId("midi-ports"), midi_inputs.join(", "));
});

watch("monitor", (lines) => setText(byId("monitor"), lines.join("\n") || "No MIDI or OSC has arrived yet."));

// What was logged before the page opened is not news.
let lastLine;
watch("log", (lines) => {
  const [number, text] = lines.at(-1) ?? [0];
  if (lastLine !== undefined && number > lastLine) notify(text);
  lastLine = number;
});
