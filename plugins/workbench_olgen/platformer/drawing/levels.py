"""Pictures of whole levels."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from workbench_olgen.platformer.drawing.art import INK, picture
from workbench_olgen.platformer.engine.grid import ROWS, SKY, Grid, compiled_layout
from workbench_olgen.platformer.engine.state import TILE
from workbench_olgen.platformer.engine.terrain import Pipe, classify_pipes
from workbench_olgen.platformer.players.runner.playthrough import play_level

HEIGHT = ROWS * TILE
_SCENERY = {
    ord(character): name
    for characters, name in {
        "#D": "stone",
        "S": "brick",
        "Q!C": "coin_block",
        "?@U": "power_block",
        "L": "life_block",
        "12": "hidden",
        "%": "platform",
        "|": "stalk",
        "o": "coin",
        "B*": "cannon",
        "b": "cannon_base",
    }.items()
    for character in characters
}
_CREATURES = {"g": "goomba", "e": "goomba", "k": "green_koopa", "r": "red_koopa", "y": "spiky"}
_PIPE_SIDES = {Pipe.LEFT_TOP: "left", Pipe.LEFT_BODY: "left", Pipe.RIGHT: "right"}


def draw_level(grid: Grid, creatures: bool = True) -> Image.Image:
    image = _sky(TILE * grid.shape[1])
    pipes = np.empty(grid.shape, np.uint8)
    classify_pipes(compiled_layout(grid), pipes)

    def put(name: str, x: int, y: int) -> None:
        image.paste(picture(name), (x, y), picture(name))

    for row, column in np.argwhere(grid != SKY).tolist():
        x, y, character = TILE * column, TILE * row, chr(grid[row, column])
        if name := _scenery(grid, pipes, row, column):
            put(name, x, y)
        elif creatures and character.lower() in _CREATURES:
            put(_CREATURES[character.lower()], x, y)
            if character in "GKRY":
                put("wings", x, y)
        if creatures and character == "T" and pipes[row, column] == Pipe.LEFT_TOP:
            put("plant", x + TILE // 2, y - TILE)
    return image


def draw_played(grid: Grid) -> Image.Image:
    """A level with the runner's path, and a red band on each place that it could not pass."""
    image, playthrough = draw_level(grid), play_level(grid, limited=True)
    pen = ImageDraw.Draw(image, "RGBA")
    for column in playthrough.restarts:
        if TILE * (column + 1) < image.width:
            pen.rectangle((TILE * (column - 1), 0, TILE * (column + 1), HEIGHT), (255, 30, 30, 110))
            pen.text((TILE * column, TILE), "X", "white", anchor="mm", font_size=20)
    points = playthrough.path - (0, TILE / 2)
    # No frame moves the player this far, so such a leap is a new start.
    leaps = np.flatnonzero(np.abs(np.diff(points, axis=0)).max(axis=1) > 2 * TILE) + 1
    for stretch in np.split(points, leaps):
        pen.line(stretch.ravel().tolist(), (220, 40, 90, 230), 2)
    return image


def stack(images: Sequence[Image.Image], gap: int = 6) -> Image.Image:
    """One picture with these from top to bottom."""
    width = max(image.width for image in images)
    sheet = Image.new("RGB", (width, len(images) * (HEIGHT + gap) - gap), INK)
    for index, image in enumerate(images):
        sheet.paste(image, (0, index * (HEIGHT + gap)))
    return sheet


def _sky(width: int) -> Image.Image:
    shades = np.linspace((140, 200, 240), (226, 243, 250), HEIGHT).astype(np.uint8)
    return Image.fromarray(shades[:, None]).resize((width, HEIGHT), Image.Resampling.NEAREST)


def _scenery(grid: Grid, pipes: Grid, row: int, column: int) -> str | None:
    character, above = grid[row, column], grid[row - 1, column] if row else SKY
    if pipes[row, column] != Pipe.NONE:
        part = "body" if row and pipes[row - 1, column] != Pipe.NONE else "top"
        return f"pipe_{part}_{_PIPE_SIDES.get(pipes[row, column], 'lone')}"
    if character == ord("X"):
        return "soil" if above in (ord("X"), ord("#")) else "turf"
    if character == above == ord("*"):
        return "cannon_base"
    return _SCENERY.get(character)
