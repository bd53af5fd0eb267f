"""`init_from` by distillation: a cloned policy teaches an actor that its weights do not fit."""

import dataclasses

import numpy as np

from workbench.acting.actors.normalised_actor import NormalisedActor
from workbench.acting.actors.normalisers import Moments, ObservationNormaliser
from workbench.acting.playing.episodes import play
from workbench.acting.playing.runner import EpisodeRunner
from workbench.acting.stepping.env_batch import one_episode
from workbench.acting.trajectories import Situation, stacked
from workbench.core.progress import progress
from workbench.core.random_streams import draw_seed, random_stream
from workbench.interfaces.agent import Agent, Lesson
from workbench.runtime.live.assembly import Assembly
from workbench.runtime.loading import Loaded
from workbench.workers.threads import limited_threads

_SITUATIONS = 10_000
_BATCH_SIZE = 128


def can_teach(agent: Agent) -> bool:
    return type(agent).teach is not Agent.teach


def teach(teacher: Loaded, assembly: Assembly) -> None:
    """The teacher plays some episodes, whose rewards are not used, and is imitated on those."""
    plan, context, actor = assembly.plan, assembly.context, assembly.context.actor
    rng = random_stream(plan.config.seed, "teaching")
    # Not by `create`, whose faster form of the agent may have no autograd.
    own = dataclasses.replace(context.agent.context, rng=rng)
    student = plan.agent.cls(plan.agent.options, own).actor
    # Again, because the teacher may have imported torch.
    with limited_threads(plan.config.threads), progress("Imitating the clone", announce=False):
        met = _situations(teacher.actor, assembly.eval_runner, rng)
        if actor.normaliser:
            actor.normaliser = teacher.actor.normaliser or ObservationNormaliser(
                Moments.of(actor.scaler(met.observation))
            )

        def draw() -> Lesson:
            rows = rng.integers(len(met.observation), size=_BATCH_SIZE)
            observations, masks = (
                met.observation[rows],
                None if met.mask is None else met.mask[rows],
            )
            return Lesson(teacher.actor.prepare(observations), actor.prepare(observations), masks)

        teacher.agent.teach(student, draw)
    actor.actor.load_state(student.state())


def _situations(
    actor: NormalisedActor, runner: EpisodeRunner, rng: np.random.Generator
) -> Situation:
    """Of whole episodes. Every other one has sampled actions, as the student's will."""
    met: list[Situation] = []
    deterministic = True
    with runner.isolated():
        envs = one_episode(runner.stepper, runner.env_builder.config.episode_limit)
        while len(met) < _SITUATIONS:
            deterministic = not deterministic
            for *_, (observations, masks, _) in play(envs, actor, draw_seed(rng), deterministic):
                met.append(Situation(observations[0], None if masks is None else masks[0]))
    return stacked(met)
