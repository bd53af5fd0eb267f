/** Drawing with the server's tileset. */

/** @import { Segment } from "./types" */
import { make } from "./dom.js";
import { rounded } from "./numbers.js";
import { setup } from "./store.js";

export const ROWS = 16;
export const SEGMENT = 16;
/** A tile's size in the game's pixels. */
export const TILE = 16;
const INK = "#2b2540";
const POLE_TILES = 9;

const sheet = Object.assign(new Image(), { src: "tileset.png" });
await sheet.decode();
/** @type {Map<string, HTMLCanvasElement>} */
const sprites = new Map();

/** @param {string} character */
export const iconOf = (character) =>
  setup.brushes.find((brush) => brush.character === character)?.icon ?? [[0]];
const [[FLAG]] = iconOf("F");

/** @param {string} base64 */
export const unpacked = (base64) => Uint8Array.from(atob(base64), (each) => each.charCodeAt(0));

/** @param {HTMLCanvasElement} canvas */
export const penOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * Enlarged by a whole factor and then smoothed down, so that its pixels are even at any size.
 * @param {number} tile
 * @param {number} size in device pixels
 */
function sprite(tile, size) {
  const key = `${tile} ${size}`;
  const known = sprites.get(key);
  if (known) return known;
  const [across, whole] = [sheet.width / TILE, TILE * Math.ceil(size / TILE)];
  const [x, y] = [TILE * ((tile - 1) % across), TILE * Math.floor((tile - 1) / across)];
  const large = penOf(make("canvas", { width: whole, height: whole }));
  large.imageSmoothingEnabled = false;
  if (tile) large.drawImage(sheet, x, y, TILE, TILE, 0, 0, whole, whole);
  const exact = penOf(make("canvas", { width: size, height: size }));
  exact.imageSmoothingQuality = "high";
  exact.drawImage(large.canvas, 0, 0, size, size);
  sprites.set(key, exact.canvas);
  return exact.canvas;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Uint8Array} tiles row by row
 * @param {number} size of a tile, in device pixels
 */
export function drawTiles(pen, tiles, size, left = 0) {
  const columns = tiles.length / ROWS;
  tiles.forEach((tile, index) => {
    const [x, y] = [left + size * (index % columns), size * Math.floor(index / columns)];
    // The game's pennant flies to the left, where a segment's first columns leave it no room.
    if (tile === FLAG && index % columns > 0) drawPole(pen, x + size / 2, y + size, size);
    else if (tile) pen.drawImage(sprite(tile, size), x, y);
  });
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} x
 * @param {number} foot
 * @param {number} size
 */
function drawPole(pen, x, foot, size) {
  const top = Math.max(size / 8, foot - POLE_TILES * size);
  const pennant = new Path2D(`M${x} ${top}l${-1.4 * size} ${size / 2}L${x} ${top + size}z`);
  Object.assign(pen, { fillStyle: "#e8607e", strokeStyle: INK, lineWidth: size / TILE });
  pen.fill(pennant);
  pen.stroke(pennant);
  pen.fillStyle = INK;
  pen.fillRect(x - size / TILE, top, size / 8, foot - top);
}

/**
 * @param {number[][]} icon a square of tiles
 * @param {number} width in CSS pixels
 */
export function drawnIcon(icon, width, canvas = make("canvas", { className: "thumb" })) {
  const size = Math.round((width * devicePixelRatio) / icon.length);
  canvas.width = canvas.height = size * icon.length;
  icon.forEach((tiles, row) => {
    tiles.forEach((tile, column) => {
      penOf(canvas).drawImage(sprite(tile, size), size * column, size * row);
    });
  });
  return canvas;
}

/**
 * A button that shows a whole segment.
 * @param {Segment} segment
 * @param {string} [caption]
 */
export function card({ picture, measures }, caption) {
  const size = Math.round(10 * devicePixelRatio);
  const canvas = make("canvas", { className: "thumb", width: SEGMENT * size, height: ROWS * size });
  drawTiles(penOf(canvas), unpacked(picture), size);
  const { difficulty, enemies, gaps, coins } = measures;
  const title = `Enemies ${enemies}, gap columns ${gaps}, coins ${coins}`;
  const label = make("small", {}, caption ?? `Difficulty ${rounded(difficulty).toFixed(2)}`);
  return make("button", { type: "button", className: "card", title }, canvas, label);
}
