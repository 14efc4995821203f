// Small helpers for the document. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
export const setPressed = (button, pressed) => button.setAttribute("aria-pressed", Boolean(pressed));

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Returns a cleared context that counts in CSS pixels, and the size in those.
export function fitCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = Math.min(devicePixelRatio, 2);
  const [columns, rows] = [Math.round(width * scale), Math.round(height * scale)];
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  const context = canvas.getContext("2d");
  context.setTransform(scale, 0, 0, scale, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

let noticeTimer;
export function notify(text) {
  setText(byId("notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => setText(byId("notice"), ""), 2500 + 40 * text.length);
}
