// The list of steps, and the downloads. A step is the three words of its line in a path file.

import { byId, make, notify, setText } from "./dom.js";
import { post, request, shown, watch } from "./live.js";
import { redraw, terrain } from "./pad.js";

const BYTES = { type: "application/octet-stream" }; // Or a browser would add .txt to the name.
const list = byId("steps");

export const pointText = (point) => point.map((value) => Number(value.toFixed(3))).join(",");

export function sendSteps(steps, start = false) {
  request({ path: steps.map((words) => words.join(" ")).join("\n"), start });
}

const typedSteps = () => [...list.children].map((row) => [...row.querySelectorAll("input, select")].map(({ value }) => value));

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function makeRow(number) {
  const motions = ["step", "glide", "drag"].map((motion) => make("option", {}, motion));
  const remove = make("button", { "aria-label": `Remove step ${number}` }, "×");
  remove.addEventListener("click", () => {
    if (number === list.children.length) byId("add-step").focus();
    sendSteps(shown.path.steps.toSpliced(number - 1, 1));
  });
  return make(
    "li",
    {},
    make("span"),
    make("input", { "aria-label": `Place of step ${number}`, spellcheck: false, autocapitalize: "off" }),
    make("input", { "aria-label": `Beats of step ${number}` }),
    make("select", { "aria-label": `Motion of step ${number}` }, ...motions),
    remove,
  );
}

// Rows are kept, so that the focus stays where it is, and so does what is being typed.
watch("path", ({ steps, points, length, beats }) => {
  const summary = `${counted(length, "step")}, ${counted(Number(beats.toFixed(2)), "beat")}`;
  setText(byId("path-summary"), steps ? summary : `${summary}: edit it as a path file`);
  byId("add-step").hidden = !steps;
  while (list.children.length > (steps?.length ?? 0)) list.lastChild.remove();
  steps?.forEach((words, index) => {
    const row = list.children[index] ?? list.appendChild(makeRow(index + 1));
    const region = points[index] ? shown.model.regions[terrain.regionAt(points[index])].name : "";
    setText(row.firstChild, `${index + 1} ${region}`);
    row.querySelectorAll("input, select").forEach((field, at) => {
      if (field !== document.activeElement || field.dataset.known !== words[at]) field.value = words[at];
      field.dataset.known = words[at];
    });
  });
});

watch("status", ({ step }) => {
  [...list.children].forEach((row, index) => row.classList.toggle("current", index === step));
});

list.addEventListener("change", ({ target }) => {
  target.value = target.value.trim() || target.dataset.known;
  sendSteps(typedSteps());
});
byId("step-list").addEventListener("toggle", redraw);
byId("add-step").addEventListener("click", () => {
  sendSteps([...shown.path.steps, [pointText(shown.status.position), "1", "step"]]);
});

for (const button of document.querySelectorAll("[data-export]")) {
  button.addEventListener("click", async () => {
    button.disabled = true;
    if (button.dataset.export !== "path") notify("Rendering the path…");
    try {
      const href = URL.createObjectURL(new Blob([await (await post(`export/${button.dataset.export}`)).blob()], BYTES));
      make("a", { href, download: `${shown.path.name}.${button.dataset.export}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      notify(error.message);
    }
    button.disabled = false;
  });
}
