/** A trained player's way through the level, and where it fails. */

import { ROWS, TILE } from "./art.js";
import { byId } from "./dom.js";
import { counted } from "./numbers.js";
import { currentVerdict, isPlaced, setup, store, watch } from "./store.js";

/** No frame moves the player this far, so such a leap is a new start. */
const LEAP = 2 * TILE;

watch(["level", "verdict", "preview"], () => {
  if (!setup.hasPlayer) return;
  const isShown = !store.preview || isPlaced(store.preview);
  const player = currentVerdict()?.player;
  const { path, restarts } = (isShown && player) || { path: [], restarts: [] };
  const line = path.map(([x, y], frame) => {
    const [lastX, lastY] = path[frame - 1] ?? [Infinity, 0];
    return `${Math.hypot(x - lastX, y - lastY) > LEAP ? "M" : "L"}${x},${y - TILE / 2}`;
  });
  const bands = restarts.map(
    (column) => `M${TILE * (column - 1)},0h${TILE}V${TILE * ROWS}h-${TILE}z`,
  );
  const box = `0 0 ${TILE * store.level.columns} ${TILE * ROWS}`;
  byId("player-path", SVGSVGElement).setAttribute("viewBox", box);
  byId("player-line", SVGPathElement).setAttribute("d", line.join(""));
  byId("player-failures", SVGPathElement).setAttribute("d", bands.join(""));
  const failures = player?.restarts.length;
  byId("watch-label").textContent = "Watch the player";
  byId("player-verdict").hidden = !player;
  byId("player-verdict").textContent = failures
    ? `The player fails ${counted(failures, "time")}`
    : "The player wins";
});
