/** The whole level in a strip, with a frame around the part that is in view. */

import { drawTiles, penOf, ROWS, SEGMENT, unpacked } from "./art.js";
import { byId, drag, make } from "./dom.js";
import { currentVerdict, store, watch } from "./store.js";
import { centreOn, stage } from "./viewport.js";

const SIZE = 4;

const strip = byId("overview");
let drawn = "";

/**
 * @param {HTMLElement} element
 * @param {number} first
 * @param {number} end
 */
function spanning(element, first, end) {
  const { columns } = store.level;
  element.style.left = `${(100 * first) / columns}%`;
  element.style.width = `${(100 * (Math.min(end, columns) - first)) / columns}%`;
  return element;
}

function frameView() {
  // Moved by a transform, which costs no painting while a game scrolls the level.
  const { style } = spanning(byId("overview-window"), 0, stage.clientWidth / store.tile);
  style.translate = `${(100 * stage.scrollLeft) / stage.clientWidth}%`;
}

watch(["level"], () => {
  const { digest, columns, segments } = store.level;
  if (digest === drawn) return;
  drawn = digest;
  const canvas = byId("overview-picture", HTMLCanvasElement);
  Object.assign(canvas, { width: SIZE * columns, height: SIZE * ROWS, className: "thumb" });
  strip.style.setProperty("--aspect", `${columns / ROWS}`);
  segments.forEach(({ picture }, index) => {
    drawTiles(penOf(canvas), unpacked(picture), SIZE, SIZE * SEGMENT * index);
  });
});
watch(["level", "verdict", "selected"], () => {
  /** @type {(className: string, index: number) => HTMLElement} */
  const mark = (className, index) =>
    spanning(make("div", { className }), SEGMENT * index, SEGMENT * (index + 1));
  const marks = store.level.locks.map((index) => mark("locked", index));
  if (store.selected !== null) marks.push(mark("selected", store.selected));
  const verdict = currentVerdict();
  if (verdict && !verdict.solved) {
    marks.push(spanning(make("div", { className: "beyond" }), verdict.column, Infinity));
  }
  byId("overview-marks").replaceChildren(...marks);
});
watch(["level", "tile"], frameView);
stage.addEventListener("scroll", frameView);
new ResizeObserver(frameView).observe(stage);
strip.onpointerdown = (down) => {
  const { left, width } = strip.getBoundingClientRect();
  drag(strip, down, ({ clientX }) => centreOn((store.level.columns * (clientX - left)) / width));
};
