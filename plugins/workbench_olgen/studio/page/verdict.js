/** Whether the level can be finished: asking the solver, and showing what it found. */

/** @import { Verdict } from "./types" */
import { ROWS, SEGMENT, TILE } from "./art.js";
import { button, byId } from "./dom.js";
import { requestJson } from "./server.js";
import { currentVerdict, isPlaced, store, update, watch } from "./store.js";
import { centreOn, stage } from "./viewport.js";

// The long search waits for a pause in the editing.
const REST_MS = 800;

/** @type {Set<string>} The efforts that are under way. A long search never delays a brief one. */
const asking = new Set();

async function ask() {
  const [verdict, digest] = [currentVerdict(), store.level.digest];
  const effort = verdict ? "final" : "brief";
  if (verdict?.final || asking.has(effort)) return;
  asking.add(effort);
  /** @type {Verdict} */
  const answer = await requestJson(`verdict/${effort}`).finally(() => asking.delete(effort));
  if (answer.digest === store.level.digest) update({ verdict: answer });
  // If the server is ahead of the page, the newer level will ask when it comes.
  if (store.level.digest !== digest) ask();
  else if (answer.digest === digest)
    setTimeout(() => store.level.digest === digest && ask(), REST_MS);
}

/** @param {Verdict | null} verdict */
function inWords(verdict) {
  if (!verdict) return "Checking…";
  if (verdict.solved) return "Can be finished";
  const segment = Math.floor(verdict.column / SEGMENT);
  const place = `column ${verdict.column + 1}, in segment ${segment + 1}`;
  if (!verdict.final) return `Stops at ${place}; searching on…`;
  return verdict.exhausted ? `Cannot be finished: stops at ${place}` : `No way found past ${place}`;
}

watch(["level"], ask);
watch(["level", "verdict"], () => {
  const [verdict, pill, mark] = [currentVerdict(), button("verdict"), byId("stop-mark")];
  pill.textContent = inWords(verdict);
  pill.dataset.tone = verdict ? (verdict.solved ? "good" : "bad") : "";
  pill.ariaBusy = `${!verdict?.final}`;
  mark.hidden = !verdict || verdict.solved;
  if (!verdict) return;
  mark.style.left = `calc(var(--tile) * ${Math.min(verdict.column + 1, store.level.columns)})`;
  mark.classList.toggle("early", verdict.column < SEGMENT);
});
watch(["level", "verdict", "showPath", "preview"], () => {
  const path = byId("path", SVGSVGElement);
  // The path would run through the walls of a proposal that is only being tried.
  const isShown = store.showPath && (!store.preview || isPlaced(store.preview));
  const points = (isShown && currentVerdict()?.path) || [];
  const text = points.map(([x, y]) => `${x},${y - TILE / 2}`).join(" ");
  path.setAttribute("viewBox", `0 0 ${TILE * store.level.columns} ${TILE * ROWS}`);
  for (const line of path.children) line.setAttribute("points", text);
  button("show-path").ariaPressed = `${store.showPath}`;
});
watch(["showMeasures"], () => {
  stage.classList.toggle("with-measures", store.showMeasures);
  button("show-measures").ariaPressed = `${store.showMeasures}`;
});

button("show-path").onclick = () => update({ showPath: !store.showPath });
button("show-measures").onclick = () => update({ showMeasures: !store.showMeasures });
button("verdict").title = "Show how far the solver gets";
button("verdict").onclick = () => {
  const verdict = currentVerdict();
  update({ showPath: true });
  if (verdict && !verdict.solved) centreOn(verdict.column);
};
