"""Using a checkpoint: its policy, its environment, and evaluation."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.acting.actors.normalised_actor import NormalisedActor
from workbench.acting.envs.builder import EnvBuilder
from workbench.acting.envs.wrappers import unsaved_statistics
from workbench.acting.failures import reporting_failure
from workbench.acting.playing.evaluation import Evaluation, measure
from workbench.acting.playing.policy import ActorPolicy
from workbench.acting.playing.runner import EpisodeRunner
from workbench.acting.spaces.spaces import Spaces
from workbench.config import trust as trusting
from workbench.config.assets import carries_files, reading_again
from workbench.config.plan import (
    choose_agent,
    choose_env,
    host_config,
    with_agent_found,
    with_env_resolved,
)
from workbench.config.schema import Config
from workbench.config.script_components import (
    AgentChoice,
    EnvChoice,
    Extensions,
    register_from_script,
)
from workbench.config.settings import Settings, merged, nested
from workbench.config.user_code import agent_checksum
from workbench.config.user_file import UserFile
from workbench.core.errors import RunError
from workbench.core.paths import RunPath
from workbench.core.progress import progress
from workbench.core.random_streams import draw_seed, random_stream
from workbench.discovery.registry import FUNCTION_NAME, Registry
from workbench.evolution.quality_diversity.archive import EliteChoice
from workbench.evolution.quality_diversity.elites import archive_of, become_elite
from workbench.interfaces.agent import Agent
from workbench.interfaces.environment import RunView
from workbench.interfaces.policy import Policy
from workbench.runtime.components import make_agent, make_factory
from workbench.runtime.run_view import OpenRun
from workbench.storage.checkpoint import Checkpoint, reporting_damage
from workbench.storage.outputs import output_path
from workbench.storage.run_folder import RunFolder
from workbench.workers.threads import limited_threads

_ADAPTATIONS_REPORTED = 3

_log = logging.getLogger("workbench")


@dataclass(frozen=True)
class Loaded:
    """A checkpoint, with its agent built and its policy loaded."""

    checkpoint: Checkpoint
    settings: Settings
    config: Config
    agent: Agent
    actor: NormalisedActor

    def policy(self) -> ActorPolicy:
        return ActorPolicy(self.agent, self.actor, self.config)


def load(
    path: Path, given: Settings, registry: Registry, trust: bool, elite: EliteChoice | None = None
) -> Loaded:
    checkpoint = Checkpoint.read(path)
    if checkpoint.summary.env == FUNCTION_NAME:
        registry.find("envs", FUNCTION_NAME)  # which says that there is no policy
    loaded = open_checkpoint(checkpoint, given, registry, trust)
    if elite is not None:
        become_elite(loaded.actor.actor, checkpoint, elite)
    return loaded


def open_checkpoint(
    checkpoint: Checkpoint, given: Settings, registry: Registry, trust: bool
) -> Loaded:
    """A checkpoint's agent, with the given settings over the stored ones. No environment yet."""
    with reporting_damage(Path(checkpoint.summary.path)):
        stored = checkpoint.config
        if "name" in given.get("env", {}):
            names = {with_env_resolved(each, registry)["env"]["name"] for each in (given, stored)}
            if len(names) > 1:
                stored = stored | {"env": {}, "eval": stored["eval"] | {"env": {}}}
        settings = merged(stored, given)
        if not trust:
            trusting.check_agent_file(settings, given)
        settings, registry = with_agent_found(settings, registry)
        config, choice = host_config(settings), choose_agent(settings, registry)
        if not trust:
            trusting.check_agent(choice, given, registry)
        saved = checkpoint.summary.code.get("agent", "")
        if UserFile.named(choice.name) and not saved.endswith(agent_checksum(choice, registry)):
            _log.warning("Warning: %s has changed since this run was saved.", choice.name)
        agent, actor = make_agent(
            choice,
            config,
            Spaces.from_state(checkpoint.spaces),
            "cpu",
            lambda: (
                registry.find("envs", checkpoint.summary.env).load().action_set(checkpoint.assets)
            ),
        )
        actor.load_state(checkpoint.policy)
    return Loaded(checkpoint, settings, config, agent, actor)


def load_policy(
    path: RunPath,
    *,
    trust: bool = False,
    agent: AgentChoice | None = None,
    elite: EliteChoice | None = None,
) -> Policy:
    """The policy of a checkpoint, or of a run folder's last.h5. It builds no environment.

    `elite` takes one from its archive: a cell's number, or measures such as {"x": 0.5}.
    """
    return load(Path(path), *register_from_script(agent=agent), trust, elite).policy()


def load_run(
    path: RunPath,
    *,
    settings: Mapping[str, Any] | None = None,
    trust: bool = False,
    env: EnvChoice | None = None,
    agent: AgentChoice | None = None,
    extensions: Extensions | None = None,
    elite: EliteChoice | None = None,
) -> RunView:
    """A checkpoint's policy together with its environment. Close `.environment` after use."""
    names, registry = register_from_script(env, agent, (), extensions)
    given = merged(names, nested(settings or {}))
    loaded = load(Path(path), given, registry, trust, elite)
    return _view(loaded, evaluation_builder(loaded, given, registry, trust, ExitStack(), False))


def evaluate(
    path: RunPath,
    episodes: int | str | None = None,
    *,
    seed: int | str | None = None,
    sample: bool | None = None,
    video: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    trust: bool = False,
    env: EnvChoice | None = None,
    agent: AgentChoice | None = None,
    extensions: Extensions | None = None,
    elite: EliteChoice | None = None,
    force: bool = False,
) -> Evaluation:
    """Score a checkpoint, by default as the run's own evaluation does, and on the same episodes.

    best.h5 and an `elite` of an archive were chosen for their scores, so they get fresh episodes,
    unless `seed` names some. `force` lets the `video` replace any file.
    """
    video = video and output_path(video, (".gif", ".mp4"), force=force)
    names, registry = register_from_script(env, agent, (), extensions)
    flags = {"episodes": episodes, "seed": seed, "sample": sample}
    chosen = {key: value for key, value in flags.items() if value is not None}
    given = merged(names, nested({"eval": chosen}), nested(settings or {}))
    loaded = load(Path(path), given, registry, trust, elite)
    config = loaded.config
    if loaded.checkpoint.selected and "seed" not in given.get("eval", {}):
        own = config.seed if config.eval.seed is None else config.eval.seed
        fresh = config.eval.model_copy(update={"seed": draw_seed(random_stream(own, "fresh"))})
        loaded = replace(loaded, config=config.model_copy(update={"eval": fresh}))
    with reporting_failure("The evaluation failed", RunError), ExitStack() as cleanup:
        cleanup.enter_context(limited_threads(loaded.config.threads))
        env_builder = evaluation_builder(loaded, given, registry, trust, cleanup, True)
        with closing(EpisodeRunner.open(env_builder)) as runner:
            loaded.actor.spaces.check_same(runner.spaces, "this environment")
            if problem := unsaved_statistics(runner.stepper.env):
                _log.warning("Warning: %s", problem)
            if video:
                _view(loaded, env_builder).check_video(Path(video))
            with progress("Evaluating", announce=False) as report:
                evaluation = measure(
                    runner, loaded.agent, loaded.actor, _ADAPTATIONS_REPORTED, report
                )
        if video:
            cleanup.enter_context(progress("Filming", announce=False))
            _view(loaded, env_builder).record_video(Path(video), config.eval.seed or 0)
    if elite is None:
        return evaluation
    archive = archive_of(loaded.checkpoint)
    objective, count = archive.objectives[row := archive.find(elite)], archive.counts[row]
    return replace(evaluation, stored_objective=float(objective), stored_count=int(count))


def evaluation_builder(
    loaded: Loaded,
    given: Settings,
    registry: Registry,
    trust: bool,
    cleanup: ExitStack,
    needs_rewards: bool,
) -> EnvBuilder:
    # What the user says of the environment now goes over what the run said of evaluation.
    changes = merged(loaded.config.eval.env, given.get("env", {}))
    changes.pop("name", None)
    settings = merged(loaded.settings, {"env": changes})
    trusting.check_nothing_masked({key: settings[key] for key in ("env", "wrappers")})
    choice = choose_env(settings, registry)
    checkpoint, assets = loaded.checkpoint, None
    if choice.name == checkpoint.summary.env:
        # A file that the user names now is read now, even if the run carries one of that path.
        named = {*given.get("env", {}), *given.get("eval", {}).get("env", {})}
        own = reading_again(checkpoint.eval_assets or {}, named)
        is_carried = carries_files(own, choice.options)
        assets = own if is_carried else reading_again(checkpoint.assets, named)
    if not trust:
        trusting.check_env(loaded.config, choice, assets, given, registry)
    return EnvBuilder(
        make_factory(choice, assets, registry, cleanup, needs_rewards, trust), loaded.config, "eval"
    )


def _view(loaded: Loaded, env_builder: EnvBuilder) -> RunView:
    path = Path(loaded.checkpoint.summary.path)
    folder = path if path.is_dir() else path.parent
    return OpenRun(RunFolder(folder), loaded.settings, loaded.policy(), env_builder)
