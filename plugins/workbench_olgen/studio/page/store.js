/** All that the page shows. Each part watches the keys that it draws from. */

/** @import { Brush, Cell, Level, Segment, Setup, Verdict } from "./types" */
import { requestJson } from "./server.js";

/** @typedef {{ cells: Cell[], brush: Brush }} Stroke */

/** @type {[Setup, Level]} */
const [loadedSetup, level] = await Promise.all([requestJson("setup"), requestJson("state")]);

export const setup = loadedSetup;

export const store = {
  level,
  /** The level's order, or a newer one that is on its way to the server. */
  order: level.order,
  /** @type {Verdict | null} */
  verdict: null,
  /** @type {number | null} */
  selected: null,
  /** @type {Segment | null} A proposal to show in the selected segment's place. */
  preview: null,
  /** @type {Stroke[]} Those that the server has not yet answered. */
  strokes: [],
  tool: "curve",
  /** The control that the curve shows. */
  charted: "difficulty",
  /** A tile's size in CSS pixels. */
  tile: 16,
  showPath: false,
  showMeasures: false,
  playing: false,
  /** The edit that the server is making. */
  busy: "",
};

/** @typedef {keyof typeof store} Key */
/** @type {{ keys: Key[], draw: () => void }[]} */
const watchers = [];

/** @param {Partial<typeof store>} changes */
export function update(changes) {
  const keys = /** @type {Key[]} */ (Object.keys(changes));
  const changed = keys.filter((key) => store[key] !== changes[key]);
  Object.assign(store, changes);
  for (const { keys, draw } of watchers) {
    if (keys.some((key) => changed.includes(key))) draw();
  }
}

/**
 * Calls `draw` now, and whenever one of these keys changes.
 * @param {Key[]} keys
 * @param {() => void} draw
 */
export function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

/** @param {Segment} proposal which has neither the start nor the flag */
export const isPlaced = (proposal) =>
  proposal.text === store.level.segments[store.selected ?? 0]?.text.replace(/[MF]/g, "-");

/** Null while the solver has not answered for the level as it is now. */
export const currentVerdict = () =>
  store.verdict?.digest === store.level.digest ? store.verdict : null;
