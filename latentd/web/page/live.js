// The connection to latentd. `shown` holds each section as it last came, and `watch` tells of changes.

import { notify } from "./dom.js";

const MAX_MESSAGE_BYTES = 1 << 20;
const RETRY_MS = 500;
const SILENCE_MS = 3000; // latentd speaks 30 times a second, and lost Wi-Fi closes nothing.

export const shown = {};
const watchers = {};
let socket, silence;

// The token, if there is one, is the address's query.
export const addressOf = (route, scheme = "http") =>
  `${location.protocol.replace("http", scheme)}//${location.host}/${route}${location.search}`;

export function watch(section, watcher) {
  (watchers[section] ??= []).push(watcher);
}

export function request(body) {
  const text = JSON.stringify(body);
  if (new Blob([text]).size > MAX_MESSAGE_BYTES) notify("That is too large to send from the page.");
  else if (socket?.readyState === WebSocket.OPEN) socket.send(text);
}

// An OSC message, named without `/latentd/`.
export const play = (name, ...values) => request({ play: [[name, values]] });

export async function post(route, body) {
  const reply = await fetch(addressOf(route), { method: "POST", body });
  if (!reply.ok) throw new Error(await reply.text());
  return reply;
}

export function connect() {
  socket = new WebSocket(addressOf("live", "ws"));
  socket.onclose = reconnect;
  socket.onmessage = ({ data }) => {
    expectWord();
    document.body.classList.remove("offline");
    const { refused, ...sections } = JSON.parse(data);
    if (refused) notify(refused);
    Object.assign(shown, sections);
    for (const [name, section] of Object.entries(sections)) watchers[name]?.forEach((each) => each(section));
  };
  expectWord();
}

function expectWord() {
  clearTimeout(silence);
  silence = setTimeout(reconnect, SILENCE_MS);
}

function reconnect() {
  clearTimeout(silence);
  socket.onclose = socket.onmessage = null;
  socket.close();
  document.body.classList.add("offline");
  setTimeout(connect, RETRY_MS);
}
