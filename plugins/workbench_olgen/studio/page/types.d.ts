// What the server sends. views.py and playing.py write it.

export type Range = [low: number, high: number];
export type Cell = [row: number, column: number];

export interface Brush {
  group: string;
  character: string;
  name: string;
  /** A square of numbers in the tileset, as wide as the brush. */
  icon: number[][];
}

export interface Setup {
  run: string;
  /** Where the work is kept. */
  file: string;
  controls: string[];
  /** What each control can reach with no bans. Empty if the run has no repertoire. */
  scales: Record<string, Range>;
  bans: string[];
  noRepertoire: string;
  /** Whether a trained player is shown, and watched in the solver's place. */
  hasPlayer: boolean;
  brushes: Brush[];
  buttons: Record<string, number>;
  fps: number;
  limits: { length: number; seed: number; upload: number };
}

export interface Order {
  length: number;
  seed: number;
  controls: Record<string, number[]>;
  without: string[];
}

export interface Segment {
  text: string;
  /** Base64 of a number in the tileset for each cell, row by row. Air is 0. */
  picture: string;
  measures: Record<string, number>;
}

export interface Level {
  revision: string;
  /** Of the tiles alone. */
  digest: string;
  name: string;
  columns: number;
  segments: Segment[];
  locks: number[];
  order: Order;
  /** For each control that is on, what is asked of each segment after the first. */
  targets: Record<string, number[]>;
  reachable: Record<string, Range>;
  notes: string[];
  refusal: string;
  unsaved: string;
  canUndo: boolean;
  canRedo: boolean;
}

export interface Verdict {
  digest: string;
  solved: boolean;
  exhausted: boolean;
  /** Otherwise a longer search is still to come. */
  final: boolean;
  column: number;
  /** The player's feet after each frame, in the game's pixels. */
  path: [x: number, y: number][];
  /** A trained player's way, and the column after each of its failures. */
  player: { path: [x: number, y: number][]; restarts: number[] } | null;
}

export interface Frame {
  /** Base64 of a PNG. */
  picture: string;
  camera: number;
  column: number;
  coins: number;
  fails: number;
  status: "playing" | "failed" | "won" | "stuck";
}
