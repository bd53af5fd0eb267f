"""The host's own settings. Those of environments, agents and loggers belong to their plugins."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from workbench.core.options import Count, Duration, FilePath, Fixed, Harmless, Options
from workbench.core.quantities import split_counts

# Of a run's files. See storage/migrations.py.
FORMAT = 2
MAX_JOINT_ACTIONS = 1 << 16
USUAL_JOINT_ACTIONS = 64


class Wrapper(Options):
    """A Gymnasium wrapper and its arguments."""

    name: str = Field(description="A class in gymnasium.wrappers, or module:Class.")
    kwargs: dict[str, Any] = Field({}, description="Keyword arguments of its constructor.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Normalize(Options):
    """Normalisation by running statistics."""

    observations: bool | None = Field(
        None,
        description="Normalise observations by running statistics; unset, the agent chooses.",
    )
    rewards: bool = Field(
        False,
        description="Scale rewards by the running standard deviation of the discounted return, "
        "for off-policy, on-policy and hybrid agents.",
    )


class EvaluationSettings(Options):
    """When and how the policy is evaluated."""

    every: Count | None = Field(
        None, description="Steps between evaluations; 0 is never; unset, a tenth of the horizon."
    )
    episodes: Count = Field(10, ge=1, description="Evaluation episodes; tasks, for meta agents.")
    sample: bool = Field(
        False, description="Evaluate the stochastic policy, not the deterministic one."
    )
    seed: Count | None = Field(
        None, description="Seed of the evaluation episodes; unset, the run's seed."
    )
    env: dict[str, Any] = Field({}, description="Environment options that differ in evaluation.")


class Checkpoints(Options):
    """When checkpoints are saved."""

    every: Count | None = Field(
        None, description="Steps between checkpoints; 0 is never; unset, a tenth of the horizon."
    )
    at: list[Count] = Field([], description="Further steps at which to save one.")
    interval: Duration = Field(120.0, description="Time between saves of last.h5; 0 is never.")
    timed: Duration = Field(0.0, description="Time between checkpoints that are kept; 0 is never.")

    @field_validator("at", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return value if isinstance(value, list) else split_counts(str(value))


class CurriculumOptions(Options):
    """How an off- or on-policy agent's tasks are chosen."""

    method: Annotated[Literal["plr", "accel"] | None, Fixed] = Field(
        None,
        description="Curriculum over the environment's tasks: prioritised level replay, or "
        "ACCEL, which also edits them; unset, none.",
    )
    size: Annotated[Count, Fixed] = Field(
        400, ge=2, le=1_000_000, description="Buffer size K: the tasks that are kept for replay."
    )
    replay: float = Field(
        0.4,
        gt=0,
        lt=1,
        description="Replay probability p: the largest share of episodes on kept tasks and their "
        "edits. The rest are on fresh ones.",
    )
    temperature: float = Field(
        1.0,
        gt=0,
        description="Temperature T: replays are in proportion to a task's score to the power 1/T.",
    )
    staleness: float = Field(0.1, ge=0, le=1, description="Staleness coefficient c.")
    trials: Annotated[Count, Fixed] = Field(
        1, ge=1, le=64, description="Episodes in a row that give a new task its first score."
    )
    edits: Count = Field(5, ge=1, le=1000, description="With accel: edits that make a new task.")


class Origin(Options):
    """The checkpoint at which a fork began."""

    path: FilePath = Field(description="The source's run folder or checkpoint.")
    steps: Count = Field(description="Its step at the time.")
    policy_sha256: str | None = Field(description="The checksum of its policy at the time.")


class Config(Options):
    """The settings of a run that belong to no plugin.

    Stored observations, actions, rewards and open episodes depend on those that are `Fixed`.
    """

    format: int = Field(
        FORMAT, ge=FORMAT, le=FORMAT, description="Set by a run: the format of its files."
    )
    budget: Count = Field(ge=1, description="Total timesteps: environment steps to train for.")
    seed: Count = Field(
        0, description="Random seed, from which all of the run's generators derive."
    )
    horizon: Count | None = Field(
        None, ge=1, description="Steps over which schedules anneal; unset, the budget."
    )
    later_horizons: list[tuple[Count, Count]] = Field(
        [], description="Set by `resume --budget`: each a step, and the horizon from there on."
    )
    preset: bool = Field(True, description="Start from the presets for this environment and agent.")
    init_from: Annotated[FilePath | None, Fixed] = Field(
        None, description="Warm start: a checkpoint whose policy to start from."
    )
    forked_from: Origin | None = Field(
        None, description="Set by `fork`: the path, steps and policy_sha256 of the source."
    )

    target_return: float | None = Field(
        None, description="Stop once a full window of training episodes has this mean return."
    )
    window: Count = Field(
        100, ge=1, description="Training episodes in the moving average of the return."
    )
    max_episodes: Count | None = Field(None, ge=1, description="Stop after this many episodes.")
    time_limit: Duration | None = Field(
        None, gt=0, description="Wall-clock limit, counted from each start or resume."
    )

    num_envs: Annotated[Count, Fixed] = Field(
        1,
        ge=1,
        le=4096,
        description="Number of parallel environments: for off- and on-policy agents, and for "
        "evolution if they are batched.",
    )
    batched: Annotated[bool, Fixed] = Field(
        True, description="Step num_envs environments as arrays, if they have a vector form."
    )
    vector: Literal["inline", "subprocess"] = Field(
        "inline",
        description="Where unbatched environments run: in this process, or a subprocess each.",
    )
    wrappers: Annotated[list[Wrapper], Fixed] = Field(
        [], description="Gymnasium wrappers, the innermost first."
    )
    frame_stack: Annotated[Count, Fixed] = Field(
        1,
        ge=1,
        le=256,
        description="Frame stacking: how many of the latest observations the policy sees.",
    )
    action_limit: Annotated[float | None, Fixed] = Field(
        None, gt=0, description="Clip the bounds of continuous actions to plus or minus this."
    )
    action_masks: bool = Field(
        True, description="Invalid action masking, if the environment gives masks."
    )
    max_joint_actions: Annotated[Count | None, Fixed] = Field(
        None,
        ge=1,
        le=MAX_JOINT_ACTIONS,
        description="Several discrete choices become one among all their combinations, up to this "
        f"many; unset, {USUAL_JOINT_ACTIONS} if the agent can take them separately, else the most.",
    )
    detect_images: Annotated[bool, Fixed] = Field(
        True,
        description="Use convolutions on boards, and on images within a Dict or Tuple. Otherwise "
        "only an observation that is a uint8 image of 8 x 8 or more gets them.",
    )
    hindsight: Annotated[float, Fixed] = Field(
        0.8,
        ge=0,
        le=1,
        description="Hindsight experience replay in goal environments: the share of a minibatch "
        "that is relabelled with a goal achieved later.",
    )
    episode_limit: Count = Field(
        10_000,
        ge=1,
        description="Maximum length of a whole episode, if the environment has no time limit.",
    )

    workers: Count | None = Field(
        None,
        le=1024,
        description="Worker processes; 0 runs jobs in the learner; unset, one a core up to 8.",
    )
    executor: Literal["local", "ray"] = Field(
        "local", description="Where jobs run: in processes here, or on a Ray cluster."
    )
    address: str | None = Field(
        None, description="The Ray cluster's address; unset, RAY_ADDRESS or the one started here."
    )
    lag: Count = Field(
        16,
        description="Episodes by which late rewards trail an off-policy agent; 0 waits for each.",
    )
    job_timeout: Duration = Field(600.0, description="Timeout of a worker's job; 0 is none.")
    threads: Count = Field(1, ge=1, le=1024, description="Threads for torch and BLAS.")
    device: Annotated[str, Harmless] = Field(
        "cpu",
        pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$",
        description="Torch device for training: cpu, cuda, cuda:N, mps or auto.",
    )
    log_every: Count = Field(
        1000, ge=1, description="Logging interval: steps between rows of training metrics."
    )

    normalize: Annotated[Normalize, Fixed] = Normalize()
    curriculum: CurriculumOptions = CurriculumOptions()
    eval: EvaluationSettings = EvaluationSettings()
    checkpoint: Checkpoints = Checkpoints()

    def horizon_at(self, steps: float) -> int:
        horizon = self.horizon or self.budget
        for start, later in self.later_horizons:
            horizon = max(horizon, later) if steps > start else horizon
        return horizon

    def progress(self, steps: int) -> float:
        """How far schedules have run at this step, from 0 to 1."""
        return min(1.0, steps / self.horizon_at(steps))


# These keys say where a run is carried out and what it records, and change nothing that it learns.
PLACE_KEYS = ("workers", "vector", "executor", "address", "job_timeout")
RECORD_KEYS = ("eval", "checkpoint", "log_every", "loggers")
