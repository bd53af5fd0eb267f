"""The host's own settings. Those of environments, agents and loggers belong to their plugins."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from workbench.core.options import Count, Duration, FilePath, NeedsTrust, Options


class Wrapper(Options):
    name: str = Field(description="A class in gymnasium.wrappers, or module:Class.")
    kwargs: dict[str, Any] = Field({}, description="Its arguments after the environment.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Normalize(Options):
    observations: bool | None = Field(
        None,
        description="Standardise observations by running statistics; unset, the agent chooses.",
    )
    rewards: bool = Field(
        False, description="Divide the rewards of off- and on-policy agents by the return's spread."
    )


class Evaluation(Options):
    every: Count | None = Field(
        None, description="Steps between evaluations; 0 is never; unset, a tenth of the horizon."
    )
    episodes: Count = Field(10, ge=1, description="Episodes an evaluation; tasks, for meta agents.")
    sample: bool = Field(False, description="Sample actions instead of taking the likeliest.")
    seed: Count | None = Field(None, description="Seed of its episodes; unset, the run's seed.")
    env: dict[str, Any] = Field({}, description="Environment options that differ in evaluation.")


class Checkpoints(Options):
    every: Count | None = Field(
        None, description="Steps between checkpoints; 0 is never; unset, a tenth of the horizon."
    )
    at: list[Count] = Field([], description="Further steps at which to save one.")
    interval: Duration = Field(120.0, description="Time between saves of last.h5; 0 is never.")
    timed: Duration = Field(0.0, description="Time between checkpoints that are kept; 0 is never.")

    @field_validator("at", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return value if isinstance(value, list) else str(value).split(",")


class Config(Options):
    budget: Count = Field(ge=1, description="Training steps of the environment.")
    seed: Count = Field(0, description="Decides every random choice of the run.")
    horizon: Count | None = Field(
        None, ge=1, description="Steps over which schedules run; unset, the first budget."
    )
    preset: bool = Field(True, description="Start from the presets for this environment and agent.")
    init_from: FilePath | None = Field(None, description="A checkpoint whose policy to start from.")

    target_return: float | None = Field(
        None, description="Stop once a full window of training episodes has this mean return."
    )
    window: Count = Field(100, ge=1, description="Training episodes in the recent return.")
    max_episodes: Count | None = Field(None, ge=1, description="Stop after this many episodes.")
    time_limit: Duration | None = Field(
        None, gt=0, description="Stop after this long, counted from each start or resume."
    )

    num_envs: Count = Field(
        1, ge=1, le=4096, description="Environments that an off- or on-policy agent steps at once."
    )
    vector: Literal["inline", "subprocess"] = Field(
        "inline", description="Whether each of those environments gets a process."
    )
    wrappers: list[Wrapper] = Field([], description="Gymnasium wrappers, the innermost first.")
    frame_stack: Count = Field(1, ge=1, le=256, description="Observations seen at once.")
    action_limit: float | None = Field(
        None, gt=0, description="Narrows the bounds of continuous actions to plus or minus this."
    )
    episode_limit: Count = Field(
        10_000,
        ge=1,
        description="Cuts whole episodes of an environment that declares no time limit.",
    )

    workers: Count | None = Field(
        None,
        le=1024,
        description="Jobs beside the learner; 0 is inline; unset, one a core up to 8.",
    )
    executor: Literal["local", "ray"] = Field(
        "local", description="Where jobs run: in processes here, or on a Ray cluster."
    )
    address: Annotated[str | None, NeedsTrust] = Field(
        None, description="The Ray cluster's address; unset, RAY_ADDRESS or the one started here."
    )
    lag: Count = Field(
        16,
        description="Episodes by which late rewards trail an off-policy agent; 0 waits for each.",
    )
    job_timeout: Duration = Field(
        600.0, description="Time after which a worker counts as hung; 0 is never."
    )
    threads: Count = Field(1, ge=1, le=1024, description="Threads for torch and BLAS.")
    device: str = Field(
        "cpu",
        pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$",
        description="Where networks learn: cpu, cuda, cuda:N, mps or auto.",
    )
    log_every: Count = Field(1000, ge=1, description="Steps between rows of training metrics.")

    normalize: Normalize = Normalize()
    eval: Evaluation = Evaluation()
    checkpoint: Checkpoints = Checkpoints()


# These keys say where a run is carried out and what it records, and change nothing that it learns.
PLACE_KEYS = ("workers", "vector", "executor", "address", "job_timeout")
RECORD_KEYS = ("eval", "checkpoint", "log_every", "loggers")
