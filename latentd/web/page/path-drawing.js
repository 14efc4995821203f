// The Draw tool. A stroke becomes a step for each region that it crosses, and a step's handle can be dragged.

import { byId, notify, setPressed } from "./dom.js";
import { shown, watch } from "./live.js";
import { overlay, redraw, terrain } from "./pad.js";
import { pointText, sendSteps } from "./path-editor.js";

const GRAB_WITHIN = 0.035;
const SHORTEST_VISIT = 0.05; // A stroke that only clips a corner did not mean that chord.
const distance = ([x, y], [u, v]) => Math.hypot(x - u, y - v);

let isFresh = false; // The next stroke replaces the path. Later ones add to it.
let grabbed = -1;

byId("draw").addEventListener("click", () => {
  isFresh = overlay.isDrawing = !overlay.isDrawing;
  setPressed(byId("draw"), overlay.isDrawing);
  if (overlay.isDrawing) notify("Draw through some chords. Then add more, or drag a step.");
  redraw();
});
watch("path", () => (overlay.points = null));

export const drawing = {
  isHeard: () => !shown.status.transport,

  begin(point) {
    const { name, steps, points } = shown.path;
    grabbed = steps && name === "drawn" ? points.findIndex((each) => each && distance(each, point) < GRAB_WITHIN) : -1;
    this.extend(point);
  },

  extend(point) {
    if (grabbed < 0) overlay.stroke.push(point);
    else overlay.points = shown.path.points.with(grabbed, point);
  },

  end() {
    const steps = isFresh && grabbed < 0 ? [] : [...(shown.path.steps ?? [])];
    if (grabbed >= 0) steps[grabbed] = steps[grabbed].with(0, pointText(overlay.points[grabbed]));
    steps.push(...middlesOfVisits(overlay.stroke).map((point) => [pointText(point), "1", "step"]));
    if (steps.length) sendSteps(steps, true);
    [isFresh, grabbed, overlay.stroke] = [false, -1, []];
  },
};

function middlesOfVisits(stroke) {
  const visits = [];
  stroke.forEach((point, index) => {
    const region = terrain.regionAt(point);
    if (visits.at(-1)?.region !== region) visits.push({ region, points: [], length: 0 });
    visits.at(-1).points.push(point);
    visits.at(-1).length += distance(point, stroke[index - 1] ?? point);
  });
  return visits
    .filter(({ length }, index) => length >= SHORTEST_VISIT || index === 0 || index === visits.length - 1)
    .filter(({ region }, index, kept) => region !== kept[index - 1]?.region)
    .map(({ points }) => points[points.length >> 1]);
}
