"""Metrics and settings in an MLflow tracking store."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

from pydantic import Field, field_validator

import workbench
from workbench import Event, Heartbeat, Measured, NeedsTrust, RunView, Started, State, Stopped

_SECONDS_BETWEEN_SENDS = 5
_MOST_METRICS_A_CALL = 1000


class MLflowOptions(workbench.Options):
    uri: Annotated[str | None, NeedsTrust] = Field(
        None, description="The tracking store; unset, MLFLOW_TRACKING_URI or mlflow.db in the run."
    )
    experiment: str = Field("rl-workbench", description="The experiment's name.")

    @field_validator("uri")
    @classmethod
    def _holds_no_password(cls, uri: str | None) -> str | None:
        if uri and urlsplit(uri).password:
            raise ValueError("its password would be saved; put it in MLFLOW_TRACKING_URI instead")
        return uri


class MLflow(workbench.Logger):
    """One MLflow run for each run, through its resumes, with metrics named KIND/METRIC."""

    Options = MLflowOptions

    def __init__(self, options: MLflowOptions, run: RunView) -> None:
        super().__init__(options, run)
        # Logging to a store is no consent to MLflow's usage reports.
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        self._mlflow = workbench.import_extra("mlflow", "mlflow")
        self._client: Any = None
        self._run_id: str | None = None
        self._counts: Counter[str] = Counter()  # points of each metric that this run has made
        self._stored: Counter[str] = Counter()  # and that the store held when it started
        self._waiting: list[Any] = []
        self._sent_at = 0.0
        self._status = "FAILED"

    def handle(self, event: Event) -> None:
        if isinstance(event, Started):
            self._open()
        elif isinstance(event, Measured):
            self._add(event)
        elif isinstance(event, Heartbeat) and event.time - self._sent_at > _SECONDS_BETWEEN_SENDS:
            self._sent_at = event.time
            self._send()
        elif isinstance(event, Stopped):
            self._status = "KILLED" if event.status == "interrupted" else "FINISHED"

    def state(self) -> State:
        self._send()
        return {"run_id": self._run_id, "counts": dict(self._counts)}

    def load_state(self, state: State) -> None:
        self._run_id, self._counts = state["run_id"], Counter(state["counts"])

    def close(self) -> None:
        if self._client and self._run_id:
            self._client.set_terminated(self._run_id, self._status)

    def _open(self) -> None:
        local = f"sqlite:///{quote(str(self.run.folder.absolute() / 'mlflow.db'))}"
        client = self._mlflow.MlflowClient(
            self.options.uri or os.environ.get("MLFLOW_TRACKING_URI") or local
        )
        if self._run_id:
            # Points cannot be deleted. But a resume makes the same ones again, so skip those.
            for key in client.get_run(self._run_id).data.metrics:
                self._stored[key] = len(client.get_metric_history(self._run_id, key))
            client.update_run(self._run_id, "RUNNING")
        else:
            name = self.options.experiment
            found = client.get_experiment_by_name(name)
            experiment = found.experiment_id if found else client.create_experiment(name)
            self._run_id = client.create_run(experiment, run_name=self.run.folder.name).info.run_id
            settings = [self._mlflow.entities.Param(*each) for each in _flat(self.run.config)]
            client.log_batch(self._run_id, params=settings)
        self._client = client

    def _add(self, event: Measured) -> None:
        for name, value in event.metrics.items():
            key = _allowed(f"{event.kind}/{name}")
            self._counts[key] += 1
            if self._counts[key] > self._stored[key]:
                now = int(1000 * time.time())
                self._waiting.append(self._mlflow.entities.Metric(key, value, now, event.step))

    def _send(self) -> None:
        for first in range(0, len(self._waiting), _MOST_METRICS_A_CALL):
            self._client.log_batch(
                self._run_id, self._waiting[first : first + _MOST_METRICS_A_CALL]
            )
        self._waiting = []


def _allowed(key: str) -> str:
    return re.sub(r"[^\w/. -]", "_", key)


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield _allowed(prefix + key), str(value)
