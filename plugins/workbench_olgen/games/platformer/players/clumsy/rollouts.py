"""Simulating where some sequences of buttons would lead, without changing the game."""

import numpy as np

from workbench_olgen.games.platformer.engine.frame import run_frame
from workbench_olgen.games.platformer.engine.game import Game
from workbench_olgen.games.platformer.engine.state import GAME, Records, Status, record
from workbench_olgen.jit import announce_compile, entry_point

ROLLOUT = record(x="f8", vx="f8", frames="i8", hurt="?", won="?")
_SETTLING_FRAMES = 3


class Rollouts:
    """Looks ahead from the present state of one game."""

    def __init__(self, game: Game) -> None:
        announce_compile(_roll_out, "the clumsy player")
        self._game, self._copies = game, np.zeros(1, GAME)

    def __call__(self, plans: Records, lengths: Records) -> Records:
        """A `ROLLOUT` for each row of `plans`, uint8 masks of shape (plans, frames).

        A plan is played for its length (int64), and then until the player has stood for a moment.
        """
        results = np.zeros(len(plans), ROLLOUT)
        _roll_out(self._game.records, self._copies, self._game.level, plans, lengths, results)
        return results


@entry_point
def _roll_out(
    games: Records, copies: Records, level: Records, plans: Records, lengths: Records, out: Records
) -> None:
    game, copy = games[0], copies[0]
    copy.time_limit, copy.finish_x = game.time_limit, game.finish_x
    copy.cache_version += 1
    for plan in range(len(plans)):
        copy.now, copy.change_count = game.now, 0
        for index in range(game.now.sprite_count):
            copy.sprites[index] = game.sprites[index]
        now, result, stood = copy.now, out[plan], 0
        while result.frames < plans.shape[1] and stood < _SETTLING_FRAMES:
            run_frame(copy, level, int(np.int64(plans[plan, result.frames])))
            result.frames += 1
            stood += now.player.on_ground and result.frames > lengths[plan]
            result.hurt = (
                now.status == Status.LOSE or now.size < game.now.size or now.lives < game.now.lives
            )
            if result.hurt or now.status != Status.RUNNING:
                break
        result.x, result.vx, result.won = now.player.x, now.player.vx, now.status == Status.WIN
