// The keyboard lights the notes that sound. Its keys play the pad's chord, untransposed on middle C.

import { byId, make } from "./dom.js";
import { play, watch } from "./live.js";

const NAMES = ["C", "C♯", "D", "E♭", "E", "F", "F♯", "G", "A♭", "A", "B♭", "B"];
const VELOCITY = 100;
const piano = byId("piano");
const keys = new Map(); // Note to button
const held = new Map(); // Pointer or computer key, to note

export function hold(holder, note) {
  const before = held.get(holder);
  if (before === note) return;
  if (note === undefined) held.delete(holder);
  else held.set(holder, note);
  for (const [each, velocity] of [[before, 0], [note, VELOCITY]]) {
    if (each === undefined || (!velocity && [...held.values()].includes(each))) continue;
    play("note", each, velocity);
    keys.get(each)?.classList.toggle("down", velocity > 0);
  }
}

function build() {
  const [lowest, highest] = piano.clientWidth < 600 ? [48, 79] : [36, 96];
  const notes = Array.from({ length: highest - lowest + 1 }, (_, at) => lowest + at);
  if (keys.size === notes.length) return;
  const isBlack = (note) => NAMES[note % 12].length > 1;
  const width = 100 / notes.filter((note) => !isBlack(note)).length;
  let whites = 0;
  keys.clear();
  for (const note of notes) {
    const name = `${NAMES[note % 12]}${Math.floor(note / 12) - 2}`;
    const key = make("button", { "aria-label": name, "data-note": note, tabindex: -1 }, note % 12 ? "" : name);
    const [left, share] = isBlack(note) ? [whites - 0.32, 0.64] : [whites++, 1];
    Object.assign(key.style, { left: `${left * width}%`, width: `${share * width}%` });
    key.classList.toggle("black", isBlack(note));
    keys.set(note, key);
  }
  piano.replaceChildren(...keys.values());
}

function noteAt({ clientX, clientY }) {
  const note = document.elementFromPoint(clientX, clientY)?.dataset.note;
  return note && Number(note);
}

const pointers = new Set();
piano.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  pointers.add(event.pointerId);
  piano.setPointerCapture(event.pointerId);
  hold(event.pointerId, noteAt(event));
});
piano.addEventListener("pointermove", (event) => pointers.has(event.pointerId) && hold(event.pointerId, noteAt(event)));
for (const kind of ["pointerup", "pointercancel"]) {
  piano.addEventListener(kind, ({ pointerId }) => pointers.delete(pointerId) && hold(pointerId));
}
piano.addEventListener("contextmenu", (event) => event.preventDefault());
addEventListener("blur", () => [...held.keys()].forEach((holder) => hold(holder)));

watch("status", ({ notes }) => keys.forEach((key, note) => key.classList.toggle("sounding", notes.includes(note))));
new ResizeObserver(build).observe(piano);
