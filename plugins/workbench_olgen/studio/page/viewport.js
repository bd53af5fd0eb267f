/** Scrolling and zooming the level. */

import { ROWS, SEGMENT } from "./art.js";
import { button, byId } from "./dom.js";
import { clamp } from "./numbers.js";
import { store, update, watch } from "./store.js";

const HEADER_HEIGHT = 26;
const [SMALLEST, LARGEST, LARGEST_FIT] = [3, 64, 36];
const ZOOM_STEP = 1.35;

export const stage = byId("stage");
const overlay = byId("overlay");
/** @type {number | null} Null follows the window's height. */
let chosenSize = null;

/**
 * Where a point of the window lies in the level, in tiles.
 * @param {{ clientX: number, clientY: number }} point
 */
export function levelPoint({ clientX, clientY }) {
  const { left, top } = overlay.getBoundingClientRect();
  return { column: (clientX - left) / store.tile, row: (clientY - top) / store.tile };
}

/** @param {number} column */
export function centreOn(column) {
  stage.scrollLeft = column * store.tile - stage.clientWidth / 2;
}

/** @param {number} index */
export function select(index) {
  const selected = clamp(index, 0, store.level.segments.length - 1);
  update({ selected });
  const width = SEGMENT * store.tile;
  const left = selected * width;
  stage.scrollLeft = clamp(stage.scrollLeft, left + width - stage.clientWidth, left);
}

export function middleColumn() {
  const column = (stage.scrollLeft + stage.clientWidth / 2) / store.tile;
  return Math.min(Math.floor(column), store.level.columns - 1);
}

/**
 * @param {number | null} size
 * @param {{ clientX: number, clientY: number }} [anchor] the point that stays where it is
 */
function zoom(size, anchor) {
  chosenSize = size === null ? null : clamp(size, SMALLEST, LARGEST);
  const fit = clamp((stage.clientHeight - HEADER_HEIGHT) / ROWS, SMALLEST, LARGEST_FIT);
  const wanted = chosenSize ?? fit;
  const box = stage.getBoundingClientRect();
  const clientX = box.left + (stage.scrollLeft ? box.width / 2 : 0);
  const point = anchor ?? { clientX, clientY: box.bottom };
  const before = levelPoint(point);
  // Whole device pixels, so that no seam shows between tiles.
  update({ tile: Math.floor(wanted * devicePixelRatio) / devicePixelRatio });
  const after = levelPoint(point);
  const across = stage.scrollLeft || anchor ? before.column - after.column : 0;
  stage.scrollBy(across * store.tile, (before.row - after.row) * store.tile);
}

/** @param {number} factor */
const scaled = (factor) => factor * (chosenSize ?? store.tile);

watch(["tile"], () => {
  stage.style.setProperty("--tile", `${store.tile}px`);
  button("zoom-fit").textContent = `${Math.round((100 * store.tile) / 16)}%`;
});
new ResizeObserver(() => store.playing || zoom(chosenSize)).observe(byId("view"));
button("zoom-in").onclick = () => zoom(scaled(ZOOM_STEP));
button("zoom-out").onclick = () => zoom(scaled(1 / ZOOM_STEP));
button("zoom-fit").onclick = () => zoom(null);
stage.addEventListener(
  "wheel",
  (event) => {
    if (event.ctrlKey || event.metaKey) {
      zoom(scaled(ZOOM_STEP ** -clamp(event.deltaY / 30, -1, 1)), event);
    } else if (stage.scrollHeight <= stage.clientHeight) {
      stage.scrollLeft += event.deltaY + event.deltaX;
    } else {
      return;
    }
    event.preventDefault();
  },
  { passive: false },
);
