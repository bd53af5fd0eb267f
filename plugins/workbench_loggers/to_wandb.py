"""Metrics and settings in Weights & Biases."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

import workbench
from workbench import Event, Measured, NeedsTrust, RunView, Started, State, Stopped

_STEP = "env_steps"


class WandbOptions(workbench.Options):
    """The options of the `wandb` logger."""

    project: str | None = Field(None, description="Project; unset, WANDB_PROJECT or rl-workbench.")
    entity: Annotated[str | None, NeedsTrust] = Field(
        None, description="User or team; unset, your default one."
    )
    group: str | None = Field(None, description="Group, such as an experiment's name.")
    tags: list[str] = Field([], description="Tags of the run.")
    mode: Literal["online", "offline"] | None = Field(
        None,
        description="With offline, `wandb sync` uploads it later; unset, WANDB_MODE or online.",
    )
    episodes: bool = Field(False, description="Also log every training episode.")


class Wandb(workbench.Logger):
    """One W&B run for each run, through its resumes, with metrics named KIND/METRIC."""

    Options = WandbOptions

    def __init__(self, options: WandbOptions, run: RunView) -> None:
        super().__init__(options, run)
        # Logging metrics is no consent to W&B's error reports. It reads this as it is imported.
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        self._wandb = workbench.import_extra("wandb", "wandb")
        self._id: str | None = None
        self._remote: Any = None
        self._exit_code = 1

    def handle(self, event: Event) -> None:
        if isinstance(event, Started):
            self._start()
        elif isinstance(event, Measured) and (event.kind != "episode" or self.options.episodes):
            values = {f"{event.kind}/{name}": float(value) for name, value in event.metrics.items()}
            self._remote.log(values | {_STEP: event.step})
        elif isinstance(event, Stopped):
            self._exit_code = 0

    def state(self) -> State:
        return {"id": self._id}

    def load_state(self, state: State) -> None:
        # It becomes part of a folder's name.
        self._id = state["id"] if str(state["id"]).isalnum() else None

    def outputs(self) -> Mapping[str, Path]:
        return {"wandb": self.run.folder / "wandb"} if self._remote else {}

    def close(self) -> None:
        if self._remote:
            self._remote.finish(self._exit_code)

    def _start(self) -> None:
        options: WandbOptions = self.options
        mode = options.mode or os.environ.get("WANDB_MODE")
        # Only the metrics and the settings are sent: no code, console or facts about the machine.
        settings = self._wandb.Settings(
            console="off",
            disable_git=True,
            save_code=False,
            silent=True,
            x_disable_meta=True,
            x_disable_stats=True,
            x_save_requirements=False,
        )
        self._remote = self._wandb.init(
            project=options.project or os.environ.get("WANDB_PROJECT", "rl-workbench"),
            name=self.run.folder.resolve().name,
            dir=self.run.folder,
            id=self._id,
            resume="allow" if self._id and mode != "offline" else None,
            reinit="create_new",
            config=self.run.config,
            settings=settings,
            **options.model_dump(include={"entity", "group", "tags", "mode"}),
        )
        self._id = self._remote.id
        # W&B's own step must rise, and late rewards and resumes go back.
        self._remote.define_metric("*", step_metric=_STEP)
