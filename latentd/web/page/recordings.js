// A recording that is dropped on the page is found on the pad, and played as the model hears it.

import { byId, notify, setText } from "./dom.js";
import { post, request, shown, watch } from "./live.js";
import { overlay, redraw } from "./pad.js";
import { listenIfOnlyOutput } from "./sound.js";

const MAX_BYTES = { recording: 32 << 20, path: 512 << 10 };
const original = new Audio();
let z;

async function take(file) {
  const kind = /\.(path|txt)$/i.test(file.name) ? "path" : "recording";
  if (file.size > MAX_BYTES[kind]) throw new Error(`it is over the page's limit of ${MAX_BYTES[kind] >> 10} kB`);
  if (kind === "path") return request({ path: await file.text(), start: true });
  notify(`Listening to ${file.name}…`);
  const found = await (await post("encode", file)).json();
  URL.revokeObjectURL(original.src);
  [z, overlay.found, original.src] = [found.z, found.position, URL.createObjectURL(file)];
  setText(byId("found-name"), `${file.name} lands in ${found.region}`);
  notify(byId("found-name").textContent);
  byId("found").hidden = false;
  redraw();
  hearModel();
}

function hearModel() {
  original.pause();
  listenIfOnlyOutput();
  request({ play: [["transport", [0]], ["z", z], ...(shown.status.mode === "drone" ? [] : [["strike", []]])] });
}

async function open(file) {
  if (!file) return;
  byId("choose").disabled = true;
  await take(file).catch((error) => notify(`${file.name}: ${error.message}`));
  byId("choose").disabled = false;
}

byId("hear-model").addEventListener("click", hearModel);
byId("hear-original").addEventListener("click", () => {
  original.currentTime = 0;
  original.play().catch(() => notify("This browser cannot play that file."));
});
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => open(target.files[0]).then(() => (target.value = "")));
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") open(event.dataTransfer.files[0]);
  });
}

watch("model", () => {
  overlay.found = null;
  byId("found").hidden = true;
});
