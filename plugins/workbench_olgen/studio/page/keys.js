/** The keyboard, and the choice of tool. A button's `data-keys` lists the keys that press it. */

import { ARROWS, button, byId } from "./dom.js";
import { clearError } from "./notices.js";
import { nextBrush, paintKey } from "./paint.js";
import { playKey } from "./play.js";
import { chosenSegment } from "./proposals.js";
import { store, update, watch } from "./store.js";
import { select, stage } from "./viewport.js";

const TOOLS = ["curve", "segment", "paint"];
const SCROLL_STEP = 48;

/** @type {Map<string, HTMLButtonElement>} */
const shortcuts = new Map();
for (const element of document.querySelectorAll("button")) {
  const keys = element.dataset.keys?.split(" ") ?? [];
  for (const key of keys) shortcuts.set(key, element);
  if (!keys.length) continue;
  element.ariaKeyShortcuts = keys.join(" ");
  element.title = `${element.title || element.ariaLabel || element.textContent} (${keys[0]})`;
}

/** @param {KeyboardEvent} event */
function chord({ key, ctrlKey, metaKey, shiftKey }) {
  const held = ctrlKey || metaKey ? `Control+${shiftKey ? "Shift+" : ""}` : "";
  return held + key.toUpperCase();
}

/**
 * Returns whether the key was one for moving along the level.
 * @param {KeyboardEvent} event
 */
function moveKey({ key }) {
  const [across, down] = ARROWS[key] ?? [0, 0];
  if (across) select(store.selected === null ? chosenSegment() : store.selected + across);
  else if (down) stage.scrollBy(0, SCROLL_STEP * down);
  else if (key === "Home" || key === "End") select(key === "Home" ? 0 : Infinity);
  else return false;
  return true;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (store.playing) return playKey(event);
  if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
  if (key === "Escape") return clearError();
  const isField = target instanceof HTMLInputElement;
  if (isField && target.type === "number") return;
  const shortcut = event.altKey ? undefined : shortcuts.get(chord(event));
  if (shortcut) {
    event.preventDefault();
    shortcut.click();
    if (shortcut.role === "tab") stage.focus();
  } else if (store.tool === "paint" && (key === "[" || key === "]")) {
    nextBrush(key === "]" ? 1 : -1);
  } else if (!(event.ctrlKey || event.metaKey || event.altKey)) {
    const hasOwnArrows = isField && target.type !== "checkbox";
    const moves = ARROWS[key] || key === "Home" || key === "End";
    const isForLevel = moves ? !hasOwnArrows : target === stage || target === document.body;
    if (isForLevel && ((store.tool === "paint" && paintKey(event)) || moveKey(event))) {
      event.preventDefault();
      stage.focus();
    }
  }
}

addEventListener("keydown", onKey);
for (const tool of TOOLS) button(`tab-${tool}`).onclick = () => update({ tool });
watch(["tool"], () => {
  for (const tool of TOOLS) {
    button(`tab-${tool}`).ariaSelected = `${tool === store.tool}`;
    byId(`${tool}-panel`).hidden = tool !== store.tool;
  }
});
button("show-keys").onclick = () => byId("keys", HTMLDialogElement).showModal();
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close")?.addEventListener("click", () => dialog.close());
}
