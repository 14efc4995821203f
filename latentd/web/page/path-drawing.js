// The Draw tool. A stroke becomes a step for each region that it crosses, and a step's handle can be dragged.

import { byId, isPressed, notify, setPressed } from "./dom.js";
import { play, shown, watch } from "./live.js";
import { overlay, redraw, terrain } from "./pad.js";
import { pointText, sendSteps } from "./path-editor.js";

const GRAB_WITHIN = 0.035;
const SHORTEST_VISIT = 0.05; // A stroke that only clips a corner did not mean that chord.
const MAX_UNDO = 50;
const distance = ([x, y], [u, v]) => Math.hypot(x - u, y - v);

const versions = []; // The steps that the drawn path has had, with the present ones last
let grabbed = -1;

// A stroke adds to the drawn path. It never changes any other.
const startsAfresh = () => isPressed(byId("new-path")) || shown.path.name !== "drawn";

function setDrawing(isDrawing) {
  overlay.isDrawing = isDrawing;
  setPressed(byId("draw"), isDrawing);
  byId("draw-tools").hidden = !isDrawing;
  if (isDrawing && shown.status.gesture) play("gesture", 0);
  if (isDrawing) notify("Draw through some chords. Then add more, or drag a step.");
  redraw();
}

byId("draw").addEventListener("click", () => setDrawing(!overlay.isDrawing));
byId("new-path").addEventListener("click", ({ target }) => setPressed(target, !isPressed(target)));
byId("undo").addEventListener("click", () => {
  versions.pop();
  sendSteps(JSON.parse(versions.at(-1)));
});

let wasRecording = false;
watch("status", ({ gesture }) => {
  if (gesture && !wasRecording) setDrawing(false);
  wasRecording = gesture;
});

watch("path", ({ name, steps }) => {
  overlay.points = null;
  if (name === "drawn" && steps && JSON.stringify(steps) !== versions.at(-1)) versions.push(JSON.stringify(steps));
  versions.splice(0, versions.length - MAX_UNDO);
  byId("undo").disabled = versions.length < 2;
});

export const drawing = {
  isHeard: () => !shown.status.transport,

  begin(point) {
    const { steps, points } = shown.path;
    grabbed = steps && !startsAfresh() ? points.findIndex((each) => each && distance(each, point) < GRAB_WITHIN) : -1;
    this.extend(point);
  },

  extend(point) {
    if (grabbed < 0) overlay.stroke.push(point);
    else overlay.points = shown.path.points.with(grabbed, point);
  },

  end() {
    const steps = startsAfresh() ? [] : shown.path.steps?.slice();
    if (grabbed >= 0) steps[grabbed] = steps[grabbed].with(0, pointText(overlay.points[grabbed]));
    steps?.push(...middlesOfVisits(overlay.stroke).map((point) => [pointText(point), "1", "step"]));
    if (steps?.length) sendSteps(steps, true);
    if (!steps) notify("This path is too long to edit here. Press New path to draw another.");
    setPressed(byId("new-path"), false);
    [grabbed, overlay.stroke] = [-1, []];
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
