// Draws the pad: regions, clips, the path, the cursor and its trail.

import { byId, clamp, fitCanvas, make, setText } from "./dom.js";
import { shown, watch } from "./live.js";
import { Terrain } from "./terrain.js";

const TRAIL_MS = 1400;
const FADE_MS = 350;
const ACCENT = "#f5b84d";

// What other modules put on the pad. They call `redraw` after a change.
export const overlay = { fingers: new Map(), stroke: [], points: null, found: null, isDrawing: false };
export let terrain;

const canvas = byId("pad").querySelector("canvas");
const litAt = new Map(); // Region to when it last sounded
let trail = [];
let frame = 0;
let drawn = "";

watch("model", (model) => {
  terrain = new Terrain(model);
  litAt.clear();
  byId("names").style.setProperty("--name-size", Math.min(10 / Math.sqrt(model.regions.length), 4));
  byId("names").replaceChildren(
    ...model.regions.map(({ name, at: [x, y] }) => {
      const label = make("span", {}, name);
      Object.assign(label.style, { left: `${100 * x}%`, bottom: `${100 * y}%` });
      return label;
    }),
  );
  setText(byId("credit"), model.credit);
  redraw();
});

watch("status", ({ region, position, voices, transport, autopilot, step }) => {
  const now = JSON.stringify([region, position, voices, transport, autopilot, step]);
  if (now === drawn) return;
  drawn = now;
  setText(byId("region"), region);
  for (const label of byId("names").children) label.classList.toggle("current", label.textContent === region);
  redraw();
});
watch("sound", redraw);
watch("path", redraw);
new ResizeObserver(redraw).observe(canvas);

export function redraw() {
  frame ||= requestAnimationFrame(draw);
}

function draw(now) {
  frame = 0;
  if (!shown.status) return;
  const { context, width, height } = fitCanvas(canvas);
  const toScreen = ([x, y]) => [x * width, (1 - y) * height];
  const unit = clamp(Math.min(width, height) / 650, 0.65, 1.4);
  const level = clamp(1 + Math.max(...shown.sound.peaks_db) / 55);
  const pen = {
    dot(point, radius, fill, stroke) {
      context.beginPath();
      context.arc(...toScreen(point), radius * unit, 0, 2 * Math.PI);
      if (fill) Object.assign(context, { fillStyle: fill }).fill();
      if (stroke) Object.assign(context, { strokeStyle: stroke, lineWidth: 2 }).stroke();
    },
    line(points, colour, thickness) {
      context.beginPath();
      for (const point of points) context.lineTo(...toScreen(point));
      Object.assign(context, { strokeStyle: colour, lineWidth: thickness * unit, lineJoin: "round" }).stroke();
    },
    text(point, text, colour, below = 0) {
      const [x, y] = toScreen(point);
      Object.assign(context, { fillStyle: colour, font: `600 ${12 * unit + 1}px system-ui`, textAlign: "center" });
      context.fillText(text, x, y + (4 + below) * unit);
    },
  };

  context.drawImage(terrain.picture, 0, 0, width, height);
  const current = shown.model.regions.findIndex(({ name }) => name === shown.status.region);
  if (current >= 0) litAt.set(current, now);
  for (const [region, then] of litAt) {
    context.globalAlpha = clamp(1 - (now - then) / FADE_MS) * (0.3 + 0.7 * level);
    if (now - then < FADE_MS) context.drawImage(terrain.litPicture(region), 0, 0, width, height);
    else litAt.delete(region);
  }
  context.globalAlpha = 1;
  for (const clip of shown.model.clips) pen.dot(clip, 1 + 3.2 * clip[3], "#ffffff38");

  drawPath(pen);
  if (overlay.found) {
    pen.dot(overlay.found, 9, "#0d0e12", "#6cc4ff");
    pen.text(overlay.found, "♪", "#6cc4ff");
  }
  const [own, ...others] = [0, ...overlay.fingers.keys()].map((finger) => overlay.fingers.get(finger));
  const cursor = own ?? shown.status.position;
  drawTrail(pen, cursor, now);
  for (const point of [cursor, ...others]) {
    pen.dot(point, 14 + 20 * level, `rgb(255 255 255 / ${0.2 * level})`);
    pen.dot(point, 12, "#fff3", "#fff");
  }
  if (trail.length > 1 || litAt.size > 1) redraw();
}

function drawPath(pen) {
  pen.line(overlay.stroke, ACCENT, 3);
  const { transport, autopilot, step } = shown.status;
  const runs = transport && !autopilot;
  const isInHand = overlay.isDrawing ? shown.path.name === "drawn" : runs || byId("step-list").open;
  byId("names").classList.toggle("lifted", isInHand && shown.path.name !== "drawn");
  if (!isInHand) return;
  const points = overlay.points ?? shown.path.points;
  pen.line(points.filter(Boolean), "#f5b84d99", 2);
  if (!shown.path.steps) return;
  points.forEach((point, index) => {
    if (!point) return;
    pen.dot(point, 10, index === step ? ACCENT : "#0d0e12cc", ACCENT);
    pen.text(point, index + 1, index === step ? "#000" : ACCENT);
  });
}

function drawTrail(pen, cursor, now) {
  const last = trail.at(-1)?.point;
  if (last?.[0] !== cursor[0] || last?.[1] !== cursor[1]) trail.push({ point: cursor, then: now });
  trail = trail.filter(({ then }, index) => now - then < TRAIL_MS || index === trail.length - 1);
  trail.slice(1).forEach(({ point, then }, index) => {
    const freshness = 1 - (now - then) / TRAIL_MS;
    pen.line([trail[index].point, point], `rgb(255 255 255 / ${0.7 * freshness})`, 1 + 5 * freshness);
  });
}
