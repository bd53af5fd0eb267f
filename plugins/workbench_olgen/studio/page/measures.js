/** A segment's measures, and what each means. */

import { make } from "./dom.js";
import { titled } from "./numbers.js";

/** @type {Record<string, string>} In the order in which they are shown. */
export const MEANINGS = {
  difficulty: "Enemies and gap columns, for each column",
  enemies: "Enemies and plants",
  gaps: "Columns with no ground",
  coins: "Coins, and blocks that hold one",
  height: "The ground's height in tiles; flat ground has 2",
  leniency: "Power-ups less dangers, for each column; higher is more forgiving",
  linearity: "How near the ground is to a straight line; flat ground has 1",
  density: "Places to stand, for each column; flat ground has 1",
};
const COUNTS = ["enemies", "gaps", "coins"];

/**
 * The children of a description list.
 * @param {Record<string, number>} measures
 */
export const listed = (measures) =>
  Object.entries(MEANINGS).flatMap(([name, meaning]) => {
    const title = `${titled(name)}. ${meaning}`;
    const value = measures[name].toFixed(COUNTS.includes(name) ? 0 : 2);
    return [make("dt", { title }, titled(name)), make("dd", { title }, value)];
  });
