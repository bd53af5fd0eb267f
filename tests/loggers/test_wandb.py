import json
from pathlib import Path

from helpers import cli, rows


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


def test_an_offline_run_and_its_resume_log_each_evaluation_under_one_id(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_MODE", "offline")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))
    flags = "--env CartPole-v1 --agent random --workers 0 --eval-every 10 --logger wandb"
    cli(f"run {flags} --budget 20 --out run")
    cli("resume run --budget 40")
    files = sorted(Path("run/wandb").glob("offline-run-*/*.wandb"))
    assert (len(files), len({file.name for file in files})) == (2, 1)
    logged = [row for file in files for row in history(file) if "eval/mean_return" in row]
    assert [(row["env_steps"], row["eval/mean_return"]) for row in logged] == [
        (row["step"], row["mean_return"]) for row in rows("run", "eval")
    ]
