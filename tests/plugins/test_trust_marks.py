"""The standard plugins' options that name a URL, a command, code or a file."""

import pytest

from workbench import NeedsTrust
from workbench.core.options import declarations
from workbench_agents.networks import NetworkOptions
from workbench_ellm.options import EllmOptions
from workbench_envs.remote.options import RemoteOptions
from workbench_loggers.to_mlflow import MLflowOptions


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (NetworkOptions, {"encoder"}),
        (EllmOptions, {"embedder", "model", "model_url", "cache"}),
        (RemoteOptions, {"url", "headers", "command"}),
        (MLflowOptions, {"uri"}),
    ],
)
def test_they_are_marked(options, expected):
    fields = options.model_fields.items()
    assert {name for name, field in fields if NeedsTrust in declarations(field)} == expected
