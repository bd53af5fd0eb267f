/** Painting tiles. A stroke shows at once, and is one edit when it ends. */

/** @import { Brush, Cell } from "./types" */
/** @import { Stroke } from "./store.js" */
import { drawnIcon, ROWS } from "./art.js";
import { ARROWS, byId, drag, make } from "./dom.js";
import { edit } from "./edits.js";
import { clamp, upTo } from "./numbers.js";
import { setup, store, update, watch } from "./store.js";
import { levelPoint, middleColumn, stage } from "./viewport.js";

const [ERASER, GROUND] = setup.brushes;
const LONG_STEP = 8;

const cursor = byId("cursor", HTMLCanvasElement);
let brush = GROUND;
/** @type {Cell | null} */
let pointed = null;
/** @type {Map<Brush, HTMLInputElement>} */
const radios = new Map();

/** @type {(row: number, column: number) => Cell} */
const within = (row, column) => [
  clamp(Math.floor(row), 0, ROWS - 1),
  clamp(Math.floor(column), 0, store.level.columns - 1),
];

/** @param {PointerEvent} event */
function cellUnder(event) {
  const { row, column } = levelPoint(event);
  return within(row, column);
}

/** @type {(from: Cell, to: Cell) => Cell[]} */
function line([row, column], to) {
  const [down, across] = [to[0] - row, to[1] - column];
  const steps = Math.max(Math.abs(down), Math.abs(across));
  const shares = upTo(steps).map((step) => (step + 1) / steps);
  return shares.map((share) => within(row + share * down + 0.5, column + share * across + 0.5));
}

/** @type {(from: Cell, to: Cell) => Cell[]} */
function rectangle(from, to) {
  const [rows, columns] = [0, 1].map((axis) =>
    upTo(Math.abs(to[axis] - from[axis]) + 1).map((n) => n + Math.min(from[axis], to[axis])),
  );
  return rows.flatMap((row) => columns.map((column) => within(row, column)));
}

/** @param {Cell | null} cell */
function point(cell) {
  pointed = cell;
  cursor.hidden = !cell;
  if (!cell) return;
  const width = brush.icon.length * store.tile;
  drawnIcon(brush.icon, width, cursor).style.width = `${width}px`;
  cursor.style.top = `calc(var(--tile) * ${cell[0]})`;
  cursor.style.left = `calc(var(--tile) * ${cell[1]})`;
}

/** @param {Stroke} stroke */
function show(stroke) {
  update({ strokes: [...new Set([...store.strokes, stroke])] });
}

/** @param {Stroke} stroke */
async function submit(stroke) {
  show(stroke);
  const { character, icon } = stroke.brush;
  const widened = stroke.cells.flatMap(([row, column]) =>
    upTo(icon.length).map((offset) => within(row, column + offset)),
  );
  // A long scribble passes the same cells again and again.
  const cells = [...new Map(widened.map((cell) => [`${cell}`, cell])).values()];
  await edit("paint", { cells, character });
  update({ strokes: store.strokes.filter((each) => each !== stroke) });
}

/** @param {Brush} chosen */
function take(chosen) {
  brush = chosen;
  for (const [each, radio] of radios) radio.checked = each === brush;
  point(pointed);
}

/** @param {Event} event */
const isOnTiles = ({ target }) => store.tool === "paint" && target instanceof HTMLCanvasElement;

stage.addEventListener("pointerdown", (down) => {
  if (!isOnTiles(down) || down.button === 1) return;
  const first = cellUnder(down);
  /** @type {Stroke} */
  const stroke = { cells: [first], brush: down.button === 2 ? ERASER : brush };
  let last = first;
  /** @param {PointerEvent} event */
  const extend = (event) => {
    const cell = cellUnder(event);
    if (stroke.brush.group === "Ends") stroke.cells = [cell];
    else if (down.shiftKey) stroke.cells = rectangle(first, cell);
    else stroke.cells.push(...line(last, cell));
    last = cell;
    show(stroke);
  };
  drag(stage, down, extend, () => submit(stroke));
});
stage.addEventListener("pointermove", (event) => point(isOnTiles(event) ? cellUnder(event) : null));
stage.addEventListener("pointerleave", () => point(null));
stage.addEventListener("contextmenu", (event) => store.tool === "paint" && event.preventDefault());

/**
 * Returns whether the key was one for painting.
 * @param {KeyboardEvent} event
 */
export function paintKey({ key, shiftKey }) {
  const [across, down] = ARROWS[key] ?? [];
  const [row, column] = pointed ?? [ROWS - 3, middleColumn()];
  if (across !== undefined && down !== undefined) {
    const step = pointed ? (shiftKey ? LONG_STEP : 1) : 0;
    point(within(row + step * down, column + step * across));
    cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
  } else if (pointed && [" ", "Enter", "Delete", "Backspace"].includes(key)) {
    submit({ cells: [within(row, column)], brush: [" ", "Enter"].includes(key) ? brush : ERASER });
  } else {
    return false;
  }
  return true;
}

/** @param {number} steps */
export function nextBrush(steps) {
  const { brushes } = setup;
  take(brushes.at((brushes.indexOf(brush) + steps) % brushes.length) ?? brush);
}

/** @param {Brush} each */
function brushChip(each) {
  const radio = make("input", { type: "radio", name: "brush", onchange: () => take(each) });
  // After a click, the arrows should move the cursor, and not go on to the next brush.
  radio.onclick = ({ detail }) => detail && stage.focus();
  radios.set(each, radio);
  const icon = drawnIcon(each.icon, 32);
  icon.dataset.shows = each.name;
  return make("label", { className: "chip" }, radio, icon, each.name);
}

for (const group of new Set(setup.brushes.map((each) => each.group))) {
  const chips = setup.brushes.filter((each) => each.group === group).map(brushChip);
  byId("palette").append(make("fieldset", {}, make("legend", {}, group), ...chips));
}
take(brush);
watch(["tool"], () => {
  stage.classList.toggle("painting", store.tool === "paint");
  point(null);
});
