// The settings, built from the daemon's table, and the menus of models, paths and presets.

import { byId, isPressed, make, setPressed, setText } from "./dom.js";
import { play, watch } from "./live.js";

const SECTIONS = { tempo: "path", direction: "path", key: "chorale", adventure: "chorale" };
const MOST_BUTTONS = 4; // More choices than this go in a menu.
const HANDS_OFF_MS = 400; // While it is being moved, a fader does not jump to where latentd last knew it.
const FORMS = {
  glide: (seconds) => `${seconds.toFixed(2)} s`,
  transpose: (semitones) => `${semitones > 0 ? "+" : ""}${Number(semitones.toFixed(1))}`,
  tempo: (tempo) => tempo.toFixed(0),
};
const followers = new Map(); // Each takes the status.

function fader({ name, caption, about = "", low = 0, high = 1, curve = 1, whole = false }, read) {
  const inSteps = whole || high - low > 100;
  const [min, max, step] = inSteps ? [low, high, 1] : [0, 1, 0.005];
  const input = make("input", { type: "range", id: `fader-${name}`, min, max, step });
  const output = make("output", { "aria-hidden": true });
  const show = (value) => {
    input.value = inSteps ? value : ((value - low) / (high - low)) ** (1 / curve);
    input.style.setProperty("--turn", `${(100 * (input.value - min)) / (max - min)}%`);
    setText(output, FORMS[name]?.(value) ?? value.toFixed(2));
    input.ariaValueText = output.textContent;
  };
  let movedAt = -Infinity;
  input.addEventListener("input", () => {
    const value = inSteps ? input.valueAsNumber : low + (high - low) * input.valueAsNumber ** curve;
    movedAt = performance.now();
    play(name, value);
    show(value);
  });
  followers.set(name, (status) => performance.now() - movedAt > HANDS_OFF_MS && show(read(status) ?? low));
  const words = name.replace("/", " ");
  return make("div", { class: "row", title: about, "data-learn": words }, make("label", { for: input.id }, caption ?? words), input, output);
}

function chooser({ name, about, choices }) {
  const buttons = choices.map((choice) => make("button", {}, choice));
  buttons.forEach((button) => button.addEventListener("click", () => play(name, button.textContent)));
  followers.set(name, (status) => buttons.forEach((button) => setPressed(button, button.textContent === status[name])));
  const attributes = { class: "row", role: "group", title: about, "aria-label": name, "data-learn": name };
  return make("div", attributes, make("span", {}, name), ...buttons);
}

function choiceMenu({ name, about, choices }) {
  const menu = make("select", { id: `menu-${name}` }, ...choices.map((choice) => make("option", {}, choice)));
  menu.addEventListener("change", () => play(name, menu.value));
  let shown;
  followers.set(name, (status) => status[name] !== shown && (menu.value = shown = status[name]));
  return make("div", { class: "row", title: about, "data-learn": name }, make("label", { for: menu.id }, name), menu);
}

function control(parameter) {
  if (parameter.choices.length > MOST_BUTTONS) return choiceMenu(parameter);
  return parameter.choices.length ? chooser(parameter) : fader(parameter, (status) => status[parameter.name]);
}

watch("parameters", (parameters) => {
  const inRows = parameters.filter(({ name }) => !byId(name)); // The switches have buttons already.
  for (const section of ["sound", "path", "chorale"]) {
    const own = inRows.filter(({ name }) => (SECTIONS[name] ?? "sound") === section);
    byId(`${section}-controls`).replaceChildren(...own.map(control));
  }
});

watch("model", ({ dims, axes }) => {
  const further = Array.from({ length: dims - 2 }, (_, at) => at + 2);
  byId("axes").replaceChildren(
    ...further.map((axis) => fader({ name: `axis/${axis + 1}`, caption: axes[axis - 2] }, ({ position }) => position[axis])),
  );
});

for (const name of ["transport", "gesture", "harmonize", "autopilot"]) {
  const button = byId(name);
  button.addEventListener("click", () => play(name, Number(!isPressed(button))));
  followers.set(name, (status) => setPressed(button, status[name]));
}

// A menu's first entry shows what is playing, so that picking the same name again still loads it.
for (const kind of ["model", "path", "preset"]) {
  const [menu, current] = [byId(kind), make("option", { hidden: "" })];
  menu.append(current);
  menu.addEventListener("change", () => play(kind, menu.value));
  for (const moment of ["pointerdown", "blur"]) menu.addEventListener(moment, () => (current.selected = true));
  followers.set(kind, ({ [kind]: playing = "recall…" }) => {
    if (playing !== current.textContent && playing !== menu.value) current.selected = true;
    setText(current, playing);
  });
  watch("names", (names) => {
    menu.replaceChildren(current, ...names[kind].map((name) => make("option", { value: name }, name)));
    current.selected = true;
  });
}

byId("presets").addEventListener("submit", (event) => {
  event.preventDefault();
  play("store", byId("preset-name").value.trim());
});
byId("panic").addEventListener("click", () => play("panic"));
watch("status", (status) => followers.forEach((follow) => follow(status)));
