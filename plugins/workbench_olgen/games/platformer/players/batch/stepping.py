"""The compiled loop that plays a batch of games. Game i plays in `levels[i, : widths[i]]`."""

from workbench_olgen.games.platformer.engine.frame import run_frame
from workbench_olgen.games.platformer.engine.state import Record, Records, Status
from workbench_olgen.games.platformer.engine.world import commit_changes
from workbench_olgen.jit import entry_point, inlined


@entry_point
def hold_buttons(
    games: Records,
    levels: Records,
    widths: Records,
    buttons: Records,
    frames: Records,
    scratch: Records,
) -> None:
    """Game i holds each of `buttons[i]` for `frames[i]`, in `scratch`, the one whole GAME."""
    game = scratch[0]
    for index in range(len(games)):
        level = levels[index, : widths[index]]
        _copy(games[index], game)
        for held in buttons[index]:
            for _ in range(frames[index]):
                if game.now.status == Status.RUNNING:
                    run_frame(game, level, int(held))
                    commit_changes(game, level)
        _copy(game, games[index])


@inlined
def _copy(source: Record, target: Record) -> None:
    target.now, target.time_limit, target.finish_x = source.now, source.time_limit, source.finish_x
    for index in range(source.now.sprite_count):
        target.sprites[index] = source.sprites[index]
