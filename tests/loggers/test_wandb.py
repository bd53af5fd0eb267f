import json
import shutil
import socket
from pathlib import Path

import pytest

import workbench
from helpers import cli, closed_address, rows


def history(path):
    """The rows that an offline run has logged."""
    from wandb.proto.wandb_internal_pb2 import Record

    # After a header come records as in LevelDB's log. These few fit in its first block.
    data, start, logged = path.read_bytes(), 7, []
    while start < len(data):
        end = start + 7 + int.from_bytes(data[start + 4 : start + 6], "little")
        if items := Record.FromString(data[start + 7 : end]).history.item:
            logged.append({i.key or i.nested_key[0]: json.loads(i.value_json) for i in items})
        start = end
    return logged


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_MODE", "offline")
    # Were the mode to be lost, nothing would leave this machine.
    monkeypatch.setenv("WANDB_BASE_URL", f"http://{closed_address()}")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))


@pytest.mark.slow
def test_an_offline_run_and_its_resumes_are_one_run_with_each_evaluation_once():
    flags = "--env CartPole-v1 --agent random --workers 0 --eval-every 10 --logger wandb"
    cli(f"run {flags} --set loggers.wandb.mode=online --budget 20 --out run")
    (first,) = Path("run/wandb").glob("*run-*/*.wandb")
    shutil.copy("run/checkpoints/last.h5", "earlier.h5")
    cli("resume run --budget 30")
    # As after a kill, and with a checkpoint that holds no rows.
    state = workbench.read_state(Path("earlier.h5"), "checkpoint")
    del state["training"]["loggers"]["wandb"]["rows"]
    workbench.write_state(Path("run/checkpoints/last.h5"), "checkpoint", state)
    cli("resume run --budget 40")
    cli("resume run --budget 50 --set loggers.jsonl=false")
    (file,) = Path("run/wandb").glob("*run-*/*.wandb")
    assert (file.name, file.parent.name[:7]) == (first.name, "offline")
    logged = [row for row in history(file) if "eval/mean_return" in row]
    assert [row["env_steps"] for row in logged] == [10, 20, 30, 40, 50]
    assert [row["eval/mean_return"] for row in logged[:4]] == [
        row["mean_return"] for row in rows("run", "eval")
    ]
    assert socket.gethostname().encode() not in file.read_bytes()


@pytest.mark.parametrize("go_on", [workbench.resume, workbench.fork])
@pytest.mark.parametrize("logger", ["wandb", "mlflow"])
def test_nothing_stored_starts_an_upload(train, monkeypatch, logger, go_on):
    run = train("CartPole-v1", "random", 5)
    file = Path(run.path, "checkpoints/last.h5")
    state = workbench.read_state(file, "checkpoint")
    state["config"]["loggers"][logger] = {}
    workbench.write_state(file, "checkpoint", state)
    Path(run.path, "config.toml").unlink()
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{closed_address()}")
    with pytest.raises(workbench.UserError, match="--trust"):
        go_on(run.path, 10)
