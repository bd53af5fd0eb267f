/** Playing, or watching the solver. The game's screen travels along the level. */

/** @import { Frame } from "./types" */
import { SEGMENT, TILE } from "./art.js";
import { button, byId } from "./dom.js";
import { settled } from "./edits.js";
import { startGame } from "./game.js";
import { clearError, showError } from "./notices.js";
import { chosenSegment } from "./proposals.js";
import { drawScreen, hideScreen } from "./screen.js";
import { setup, store, update, watch } from "./store.js";
import { centreOn, stage } from "./viewport.js";

/** By the keys' places, so that they suit any layout. */
const KEYS = {
  left: ["ArrowLeft", "KeyA"],
  right: ["ArrowRight", "KeyD"],
  down: ["ArrowDown", "KeyS"],
  speed: ["KeyX", "ShiftLeft", "ShiftRight"],
  jump: ["Space", "KeyZ", "ArrowUp", "KeyW"],
};
const MESSAGES = { playing: "", failed: "Ouch!", won: "Finished!", stuck: "It gets no further" };
const FAST_FORWARD = 5;

/** @type {Set<string>} */
const held = new Set();
/** @type {Set<string>} A key that goes down and up between two ticks still counts. */
const tapped = new Set();
/** @type {number[]} When each frame of the last second was shown. */
let shownAt = [];
let mode = { watch: false, segment: 0 };
let [isPaused, hasEnded] = [false, false];
let endGame = () => {};

function readInput() {
  const down = new Set([...held, ...tapped]);
  const skip = tapped.has("KeyN");
  tapped.clear();
  if (isPaused || hasEnded) return null;
  const pressed = Object.entries(KEYS).filter(([, codes]) => codes.some((code) => down.has(code)));
  const buttons = pressed.reduce((mask, [name]) => mask | setup.buttons[name], 0);
  return { buttons, skip, speed: mode.watch && buttons & setup.buttons.right ? FAST_FORWARD : 1 };
}

/**
 * @param {string} id
 * @param {string | number} text
 */
function write(id, text) {
  if (byId(id).textContent !== `${text}`) byId(id).textContent = `${text}`;
}

/**
 * @param {Frame} frame
 * @param {ImageBitmap} picture
 */
function showFrame(frame, picture) {
  drawScreen(picture, frame.camera);
  // The overview follows, and designing goes on from where the game ended.
  centreOn(frame.camera / TILE + SEGMENT / 2);
  hasEnded = frame.status === "won" || frame.status === "stuck";
  const now = performance.now();
  shownAt = [...shownAt.filter((time) => time > now - 1000), now];
  write("rate", Math.round((1000 * (shownAt.length - 1)) / (now - shownAt[0])) || "–");
  write("column", frame.column + 1);
  write("coins", frame.coins);
  write("fails", frame.fails);
  write("game-message", isPaused ? "Paused" : MESSAGES[frame.status]);
}

/** @param {typeof mode} chosen */
async function play(chosen) {
  await settled();
  endGame();
  clearError();
  mode = chosen;
  [isPaused, hasEnded, shownAt] = [false, false, []];
  held.clear();
  tapped.clear();
  update({ playing: true, preview: null });
  // Otherwise the jump key would press a button.
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  const watched = setup.hasPlayer ? "The trained player plays" : "The solver plays";
  write("player", mode.watch ? watched : "You play");
  write("game-message", mode.watch && !setup.hasPlayer ? "Solving…" : "");
  for (const id of ["column", "coins", "fails", "rate"]) write(id, "–");
  endGame = startGame(`watch=${mode.watch}&segment=${mode.segment}`, readInput, showFrame, () => {
    stop();
    showError("The game ended, because the server stopped answering.");
  });
}

function stop() {
  endGame();
  write("game-message", "");
  hideScreen();
  update({ playing: false });
  stage.focus();
}

/** @param {KeyboardEvent} event */
export function playKey(event) {
  const { code, key, repeat } = event;
  const pressesButton = code === "Space" && event.target instanceof HTMLButtonElement;
  if (event.ctrlKey || event.metaKey || event.altKey || pressesButton) return;
  if (Object.values(KEYS).flat().includes(code)) event.preventDefault();
  held.add(code);
  if (repeat) return;
  tapped.add(code);
  if (key === "Escape") stop();
  else if (key.toLowerCase() === "r") play(mode);
  else if (code === "Space" && mode.watch && !hasEnded) {
    isPaused = !isPaused;
    write("game-message", isPaused ? "Paused" : "");
  }
}

addEventListener("keyup", ({ code }) => held.delete(code));
addEventListener("blur", () => held.clear());
button("play").onclick = () => play({ watch: false, segment: 0 });
button("play-here").onclick = () => play({ watch: false, segment: chosenSegment() });
button("watch").onclick = () => play({ watch: true, segment: 0 });
button("restart").onclick = () => play(mode);
button("stop").onclick = stop;
watch(["playing"], () => {
  document.body.classList.toggle("playing", store.playing);
  byId("playbar").hidden = !store.playing;
  byId("play-keys").hidden = !store.playing || mode.watch;
  byId("watch-keys").hidden = !store.playing || !mode.watch;
});
