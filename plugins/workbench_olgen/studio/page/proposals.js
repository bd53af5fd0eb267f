/** The designer's alternatives to the selected segment. */

/** @import { Segment } from "./types" */
import { card, SEGMENT } from "./art.js";
import { button, byId, make } from "./dom.js";
import { edit, toggleLock } from "./edits.js";
import { upTo } from "./numbers.js";
import { requestJson } from "./server.js";
import { isPlaced, store, update, watch } from "./store.js";
import { middleColumn, select } from "./viewport.js";

const PLACEHOLDERS = 8;

const list = byId("proposals");
/** @type {Map<HTMLElement, Segment>} */
let cards = new Map();
let [shownFor, round, isAsking] = ["", 0, false];

/** The selected segment. If there is none, that in the middle of the view becomes so. */
export function chosenSegment() {
  if (store.selected === null) select(Math.floor(middleColumn() / SEGMENT));
  return store.selected ?? 0;
}

/** Not the segment itself, so that the proposals stay while one after another is tried. */
function circumstances() {
  const { segments, order } = store.level;
  const index = store.selected ?? 0;
  const neighbours = [index - 1, index + 1].map((each) => segments[each]?.text);
  return JSON.stringify([index, round, order, neighbours]);
}

/** @param {Segment} proposal */
function proposalCard(proposal) {
  const element = card(proposal);
  element.onclick = () => edit("place", { segment: store.selected, text: proposal.text });
  element.onpointerenter = element.onfocus = () => update({ preview: proposal });
  element.onpointerleave = element.onblur = () => update({ preview: null });
  cards.set(element, proposal);
  return element;
}

/** @param {HTMLElement[]} elements */
function fill(elements) {
  list.replaceChildren(...elements);
  update({ preview: null });
}

async function refresh() {
  if (store.tool !== "segment" || store.selected === null || shownFor === circumstances()) return;
  shownFor = "";
  cards = new Map();
  fill(upTo(PLACEHOLDERS).map(() => make("div", { className: "placeholder" })));
  if (isAsking) return;
  const askedFor = circumstances();
  const query = `segment=${store.selected}&seed=${store.level.order.seed + round}`;
  isAsking = true;
  /** @type {Segment[] | Error} */
  const answer = await requestJson(`proposals?${query}`).catch((error) => error);
  isAsking = false;
  if (askedFor !== circumstances()) return refresh();
  shownFor = askedFor;
  if (answer instanceof Error) fill([make("p", {}, answer.message)]);
  else if (answer.length) fill(answer.map(proposalCard));
  else fill([make("p", {}, "No proposal could be passed here. Try the repertoire, or paint.")]);
}

watch(["tool"], () => store.tool === "segment" && chosenSegment());
watch(["level", "selected", "tool"], refresh);
watch(["level", "selected"], () => {
  const index = store.selected ?? 0;
  byId("segment-name").textContent = `Segment ${index + 1}`;
  button("lock").ariaPressed = `${store.level.locks.includes(index)}`;
  for (const [element, proposal] of cards) element.ariaPressed = `${isPlaced(proposal)}`;
});
button("lock").onclick = () => toggleLock(chosenSegment());
button("more").onclick = () => {
  round += 1;
  refresh();
};
