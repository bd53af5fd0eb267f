/**
 * The game's screen, with the rest of the level dimmed on both sides. It is one small opaque
 * canvas, which keeps the frame rate up in a browser with no graphics card.
 */

import { drawTiles, penOf, ROWS, SEGMENT, TILE, unpacked } from "./art.js";
import { byId, make } from "./dom.js";
import { store } from "./store.js";

const SIDE = ROWS * TILE;
const [NIGHT, SKY, SHADE] = ["#16131f", "#b7def5", "#16131fc4"];

const canvas = byId("screen", HTMLCanvasElement);
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
/** @type {Map<number, HTMLCanvasElement>} The dimmed segments that are in sight. */
let dimmed = new Map();
/** @type {[picture: ImageBitmap, camera: number] | null} */
let last = null;

/** @param {number} index */
function drawDimmed(index) {
  const tiles = unpacked(store.level.segments[index].picture);
  const part = penOf(make("canvas", { width: (TILE * tiles.length) / ROWS, height: SIDE }));
  part.fillStyle = SKY;
  part.fillRect(0, 0, SIDE, SIDE);
  drawTiles(part, tiles, TILE);
  part.fillStyle = SHADE;
  part.fillRect(0, 0, SIDE, SIDE);
  return part.canvas;
}

function fit() {
  const { clientWidth, clientHeight } = byId("view");
  // A whole number of device pixels for each of the game's, unless that would waste much room.
  const most = (clientHeight * devicePixelRatio) / SIDE;
  const scale = (most < 2 ? most : Math.floor(most)) / devicePixelRatio;
  canvas.width = 2 * Math.floor(clientWidth / scale / 2);
  canvas.style.height = `${SIDE * scale}px`;
  if (last) drawScreen(...last);
}

/**
 * @param {ImageBitmap} picture
 * @param {number} camera where its left edge is in the level, in the game's pixels
 */
export function drawScreen(picture, camera) {
  if (last && last[0] !== picture) last[0].close();
  last = [picture, camera];
  const [margin, width] = [(canvas.width - picture.width) / 2, SEGMENT * TILE];
  const [left, inSight] = [camera - margin, new Map()];
  pen.fillStyle = NIGHT;
  pen.fillRect(0, 0, canvas.width, SIDE);
  for (const index of store.level.segments.keys()) {
    const x = width * index - left;
    if (x <= -width || x >= canvas.width) continue;
    inSight.set(index, dimmed.get(index) ?? drawDimmed(index));
    pen.drawImage(inSight.get(index), x, 0);
  }
  dimmed = inSight;
  pen.drawImage(picture, margin, 0);
  canvas.hidden = false;
}

export function hideScreen() {
  canvas.hidden = true;
  dimmed.clear();
  last = null;
}

new ResizeObserver(fit).observe(byId("view"));
