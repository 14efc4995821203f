// The computer's keyboard. Keys go by their place, so any layout has the piano on its middle row.

import { clamp } from "./dom.js";
import { play, shown } from "./live.js";
import { hold } from "./piano.js";

const PIANO = [..."AWSEDFTGYHUJKOL"].map((letter) => `Key${letter}`);
const OCTAVES = { KeyZ: -12, KeyX: 12 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const [STEP, FINE_STEP] = [0.05, 0.01];
const OWN_PLACE_MS = 300; // latentd's word of a move comes later than the next key may.

let lowest = 60;
let place, placedAt = -Infinity;

addEventListener("keydown", (event) => {
  const { code, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input:not([type])") || !shown.status) return;
  if (code === "Escape") return play("panic");
  const isOnStage = target === document.body || target.closest("#stage");
  if (PIANO.includes(code)) {
    if (!event.repeat) hold(code, lowest + PIANO.indexOf(code));
  } else if (code in OCTAVES) {
    lowest = clamp(lowest + OCTAVES[code], 24, 96);
  } else if (isOnStage && code in ARROWS) {
    const from = event.timeStamp - placedAt < OWN_PLACE_MS ? place : shown.status.position;
    place = ARROWS[code].map((way, axis) => clamp(from[axis] + way * (event.shiftKey ? FINE_STEP : STEP)));
    placedAt = event.timeStamp;
    play("xy", ...place);
  } else if (isOnStage && code === "Space") {
    if (!event.repeat) play("strike");
  } else {
    return;
  }
  event.preventDefault();
});

addEventListener("keyup", ({ code }) => hold(code));
