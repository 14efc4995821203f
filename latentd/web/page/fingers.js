// Mouse, pen and fingers on the pad. The first is the pad's cursor, and each further one has its own chord.

import { byId, clamp } from "./dom.js";
import { play } from "./live.js";
import { overlay, redraw } from "./pad.js";
import { drawing } from "./path-drawing.js";

const MAX_FINGERS = 10;
const pad = byId("pad");
const fingers = new Map(); // Pointer to finger

function pointOf({ clientX, clientY }) {
  const { left, bottom, width, height } = pad.getBoundingClientRect();
  return [clamp((clientX - left) / width), clamp((bottom - clientY) / height)];
}

function move(finger, point, name) {
  if (!overlay.isDrawing || drawing.isHeard()) play(finger ? `finger/${finger + 1}` : name, ...point);
  overlay.fingers.set(finger, point);
  redraw();
}

pad.addEventListener("pointerdown", (event) => {
  if (event.button || fingers.size >= (overlay.isDrawing ? 1 : MAX_FINGERS)) return;
  let finger = 0;
  while (overlay.fingers.has(finger)) finger++;
  fingers.set(event.pointerId, finger);
  if (overlay.isDrawing) drawing.begin(pointOf(event));
  move(finger, pointOf(event), "tap");
  pad.setPointerCapture(event.pointerId);
});

pad.addEventListener("pointermove", (event) => {
  if (!fingers.has(event.pointerId)) return;
  if (overlay.isDrawing) drawing.extend(pointOf(event));
  move(fingers.get(event.pointerId), pointOf(event), "xy");
});

for (const kind of ["pointerup", "pointercancel"]) {
  pad.addEventListener(kind, ({ pointerId }) => {
    if (!fingers.has(pointerId)) return;
    const finger = fingers.get(pointerId);
    fingers.delete(pointerId);
    overlay.fingers.delete(finger);
    if (finger) play(`finger/${finger + 1}/z`, 0);
    if (overlay.isDrawing) drawing.end();
    redraw();
  });
}
pad.addEventListener("contextmenu", (event) => event.preventDefault());
