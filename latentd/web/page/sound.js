// Sound in the browser. It goes from a worker's socket straight to the worklet, so drawing cannot hold it up.

import { byId, isPressed, notify, setPressed } from "./dom.js";
import { JitterBuffer } from "./jitter-buffer.js";
import { addressOf, shown } from "./live.js";

const FALLBACK_FRAMES = 1024;
const button = byId("listen");
let context, worker;
let hasChosen = false;

async function start() {
  setPressed(button, true);
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // Or an iPad's silent mode mutes it.
  const own = (context = new AudioContext({ latencyHint: "interactive", sampleRate: shown.status.sample_rate ?? 48000 }));
  own.resume();
  const [node, port] = await (own.audioWorklet ? workletOutput(own) : scriptOutput(own));
  if (context !== own) return;
  node.connect(own.destination);
  worker = new Worker("/page/sound-socket.js", { type: "module" });
  worker.postMessage(addressOf("sound", "ws"), [port]);
}

function stop() {
  setPressed(button, false);
  worker?.terminate();
  context?.close();
  context = worker = undefined;
}

async function workletOutput(own) {
  await own.audioWorklet.addModule("/page/sound-worklet.js");
  const node = new AudioWorkletNode(own, "latentd", { numberOfInputs: 0, outputChannelCount: [2] });
  return [node, node.port];
}

// A page on plain HTTP has no AudioWorklet, unless it comes from this machine.
function scriptOutput(own) {
  const [buffer, { port1, port2 }] = [new JitterBuffer(own.sampleRate), new MessageChannel()];
  const node = own.createScriptProcessor(FALLBACK_FRAMES, 0, 2);
  port1.onmessage = ({ data }) => buffer.receive(data);
  node.onaudioprocess = ({ outputBuffer }) => buffer.pull(outputBuffer.getChannelData(0), outputBuffer.getChannelData(1));
  own.keptAlive = [node, port1]; // Safari collects a node that nothing refers to.
  return [node, port2];
}

function switchOn() {
  start().catch((error) => {
    if (isPressed(button)) notify(`This browser cannot play the sound: ${error.message}`);
    stop();
  });
}

export function listenIfOnlyOutput() {
  if (!context && !hasChosen && shown.status?.device === "the page") switchOn();
  if (context && context.state !== "running") context.resume();
}

button.addEventListener("click", () => {
  hasChosen = true;
  if (isPressed(button)) stop();
  else switchOn();
});

// A browser starts sound only in answer to a gesture, and a touch counts only as it ends.
for (const kind of ["pointerdown", "pointerup", "keydown"]) {
  addEventListener(kind, ({ target }) => target !== button && listenIfOnlyOutput(), { capture: true });
}
