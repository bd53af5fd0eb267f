/** Edits go to the server one at a time and in order, and each is answered with the whole level. */

/** @import { Level, Order } from "./types" */
import { button, byId } from "./dom.js";
import { clearError, showError } from "./notices.js";
import { connection, requestJson } from "./server.js";
import { store, update, watch } from "./store.js";

/** @typedef {{ kind: string, body: BodyInit, name: string }} Edit */

/** @type {Edit[]} */
const queue = [];
let lastSent = Promise.resolve();

/**
 * Resolves when the server has answered. A refusal is shown, and not thrown.
 * @param {"design" | "lock" | "place" | "paint" | "travel" | "open"} kind
 * @param {object} content the edit's fields, or a file's bytes
 * @param {string} name a file's
 */
export function edit(kind, content, name = "") {
  const body = content instanceof ArrayBuffer ? content : JSON.stringify(content);
  const last = queue.at(-1);
  // Of several orders that are waiting, only the newest matters.
  if (kind === "design" && last?.kind === kind && queue.length > 1) {
    last.body = body;
  } else {
    const queued = { kind, body, name };
    queue.push(queued);
    lastSent = lastSent.then(() => send(queued));
  }
  return lastSent;
}

/** Resolves when the server has the level as the page shows it. */
export const settled = () => lastSent;

/** @param {Partial<Order>} changes */
export function order(changes) {
  update({ order: { ...store.order, ...changes } });
  return edit("design", { order: store.order });
}

/**
 * @param {string} name
 * @param {number[] | null} values null leaves it to the designer
 */
export function setControl(name, values) {
  const { [name]: _, ...others } = store.order.controls;
  return order({ controls: values ? { ...store.order.controls, [name]: values } : others });
}

/** @param {number} segment */
export function toggleLock(segment) {
  return edit("lock", { segments: [segment], locked: !store.level.locks.includes(segment) });
}

/** @param {Edit} edit */
async function send({ kind, body, name }) {
  update({ busy: kind });
  clearError();
  const query = new URLSearchParams({ revision: crypto.randomUUID(), name });
  let level = store.level;
  try {
    level = await requestJson(`${kind}?${query}`, { method: "POST", body });
  } catch (error) {
    showError(error);
  }
  queue.shift();
  show(level);
}

/** @param {Level} level */
function show(level) {
  const { selected } = store;
  update({
    level,
    order: queue.some(({ kind }) => kind === "design") ? store.order : level.order,
    selected: selected === null ? null : Math.min(selected, level.segments.length - 1),
    busy: queue[0]?.kind ?? "",
  });
}

// Another tab may have edited the level.
connection.addEventListener("pulse", async (event) => {
  const [revision, shown] = [/** @type {CustomEvent} */ (event).detail, store.level];
  if (revision === null || revision === shown.revision || queue.length || store.playing) return;
  const level = await requestJson("state");
  if (store.level === shown && !queue.length) show(level);
});
addEventListener("beforeunload", (event) => {
  if (queue.length && !byId("lost").hidden) event.preventDefault();
});

button("undo").onclick = () => edit("travel", { steps: -1 });
button("redo").onclick = () => edit("travel", { steps: 1 });
watch(["level", "busy"], () => {
  button("undo").disabled = !(store.level.canUndo || store.busy);
  button("redo").disabled = !(store.level.canRedo || store.busy === "travel");
  byId("busy").textContent = { design: "Designing…", open: "Opening…" }[store.busy] ?? "";
  document.body.classList.toggle("designing", store.busy === "design");
  document.body.ariaBusy = `${Boolean(store.busy)}`;
});
