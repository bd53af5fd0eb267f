/** Messages over the level. */

import { button, byId, make } from "./dom.js";
import { titled } from "./numbers.js";
import { store, watch } from "./store.js";

/** @param {unknown} error */
export function showError(error) {
  byId("error-text").textContent = error instanceof Error ? error.message : `${error}`;
  byId("error").hidden = false;
}

export function clearError() {
  byId("error").hidden = true;
}

/**
 * @param {string} id
 * @param {string} lead
 * @param {string} text
 */
function say(id, lead, text) {
  byId(id).replaceChildren(lead && make("strong", {}, `${lead} `), text);
  byId(id).hidden = !text;
}

watch(["level"], () => {
  const { refusal, notes, unsaved } = store.level;
  say("refusal", "Not designed.", titled(refusal));
  say("notes", "", notes.map(titled).join(" "));
  say("unsaved", "Your work is not being saved, so download it.", unsaved);
});
button("dismiss").onclick = clearError;
addEventListener("unhandledrejection", (event) => showError(event.reason));
addEventListener("error", (event) => event.error && showError(event.error));
