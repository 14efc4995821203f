// MIDI learn: while it is on, a click on a control asks latentd to bind the next knob to it.

import { byId, isPressed, setPressed, setText } from "./dom.js";
import { play, shown, watch } from "./live.js";

const button = byId("learn");
const controls = () => document.querySelectorAll("[data-learn]");

function setLearning(isOn) {
  setPressed(button, isOn);
  document.body.classList.toggle("learning", isOn);
  if (!isOn) play("learn", "off");
}

button.addEventListener("click", () => setLearning(!isPressed(button)));
addEventListener("keydown", ({ code }) => code === "Escape" && isPressed(button) && setLearning(false));

// Caught on the way down, so that the control itself does not move.
for (const kind of ["pointerdown", "mousedown", "touchstart", "click", "keydown"]) {
  const intercept = (event) => {
    const control = isPressed(button) && event.target.closest?.("[data-learn]");
    if (!control || (kind === "keydown" && !["Enter", "Space"].includes(event.code))) return;
    event.preventDefault();
    event.stopPropagation();
    if (kind === "pointerdown" || kind === "keydown") play("learn", control.dataset.learn);
  };
  addEventListener(kind, intercept, { capture: true, passive: false });
}

let asked = "off";
watch("status", ({ learn }) => {
  if (asked === "off" && learn !== "off") setLearning(true);
  asked = learn;
  const idle = isPressed(button) ? "Click a control, and then turn a knob." : "";
  setText(byId("learn-hint"), learn === "off" ? idle : `Now move what is to drive ${learn}.`);
  if (!isPressed(button)) return;
  for (const control of controls()) {
    const targets = [control.dataset.learn, ...(control.dataset.learn === "xy" ? "xy" : [])];
    const sources = shown.bindings.filter(([, target]) => targets.includes(target)).map(([source]) => source);
    control.classList.toggle("waiting", targets.includes(learn));
    if (sources.length) control.dataset.bound = sources.join(", ");
    else delete control.dataset.bound;
  }
});
