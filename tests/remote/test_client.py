import base64
import shlex
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from servers import Fake, free_port, is_listening

import workbench
from helpers import SMALL, cli, is_alive, rows, start, wait_for
from toys import spy
from workbench_envs.remote import keeper
from workbench_envs.remote.actions import ActionFormat
from workbench_envs.remote.dialects import Reply
from workbench_envs.remote.errors import BadReplyError, BusyError
from workbench_envs.remote.observations import ObservationFormat
from workbench_envs.remote.options import RemoteOptions
from workbench_envs.remote.reset_checks import check_task
from workbench_envs.remote.transport import check_status

SERVE = f"{shlex.quote(sys.executable)} -m workbench serve"


@pytest.fixture(params=["rest", "openenv"])
def fake(request):
    server = Fake(request.param)
    yield server
    server.server.shutdown()


@pytest.fixture
def run(train, fake):
    def run(budget, agent="random", **keys):
        usual = {"env__url": fake.url, "env__action_size": 2, "env__reconnects": 2}
        usual["env__done"] = "terminates"
        return train("remote", agent, budget, **usual | keys)

    return run


@pytest.mark.parametrize("agent", ["sac", "ppo", "cmaes"])
def test_it_finds_the_dialect_and_trains_and_evaluates_on_one_connection(run, fake, agent):
    summary = run(40, agent, env__task="hard", eval__every=12, eval__episodes=1)
    assert summary.eval_return == 5
    assert {row["length"] for row in rows(summary.path, "episode")} == {5}
    assert all(reset["task"] == "hard" and reset["seed"] >= 0 for reset in fake.resets)
    assert np.abs([step["action"] for step in fake.steps]).max(0).shape == (2,)
    assert workbench.load_policy(summary.path).observation_space.shape == (3,)


@pytest.mark.parametrize("fault", ["drop", "hang"])
def test_a_lost_step_truncates_its_episode_and_is_not_sent_again(run, fake, fault):
    fake.fault = {8: fault}.get
    summary = run(18, env__timeout=1)
    assert [row["length"] for row in rows(summary.path, "episode")] == [5, 3, 5, 5]
    assert len({tuple(step["action"]) for step in fake.steps}) == len(fake.steps) == 18


@pytest.mark.parametrize(
    ("fault", "message", "saved"),
    [
        ("die", "out of reach after 2 reconnects", 63),
        ("<html>", "not a JSON object", 62),
        ({"reward": float("nan")}, "reward is nan", 62),
        ({"observation": {"count": "one", "pair": [1, 2]}}, "'count' is not 1 finite", 62),
        ({"done": None, "terminated": None}, "not true or false", 62),
    ],
)
def test_a_server_that_fails_stops_the_run_with_a_checkpoint(run, fake, fault, message, saved):
    fake.fault = {63: fault}.get
    with pytest.raises(workbench.RunError, match=message):
        run(100, "sac", **SMALL)
    assert (workbench.inspect("run0").steps, workbench.inspect("run0").status) == (saved, "failed")
    with pytest.raises(workbench.UserError, match=r"env\.url"):
        workbench.resume("run0")
    moved = Fake(fake.dialect)
    assert workbench.resume("run0", settings={"env.url": moved.url}).steps == 100
    assert len(moved.steps) == 100 - saved
    moved.server.shutdown()


@pytest.mark.parametrize("fake", ["rest"], indirect=True)
def test_rest_keeps_its_connection_and_waits_out_a_rate_limit(run, fake):
    statuses = iter([None, 429, 429, None, 429])
    fake.busy = lambda path: next(statuses, None) if path == "/step" else None
    summary = run(20)
    assert [row["length"] for row in rows(summary.path, "episode")] == [5] * 4
    assert len({tuple(step["action"]) for step in fake.steps}) == len(fake.steps) == 20
    assert fake.connections == 2  # the health check's, and the run's
    fake.busy = {"/step": 429}.get
    with pytest.raises(workbench.RunError, match=r"429.* 3 times"):
        run(20)
    assert workbench.inspect("run1").status == "failed"


@pytest.mark.parametrize("fake", ["rest"], indirect=True)
def test_a_step_that_a_proxy_answers_with_503_is_not_sent_again(run, fake):
    statuses = iter([None, 503])
    fake.busy = lambda path: next(statuses, None) if path == "/step" else None
    assert [row["length"] for row in rows(run(7).path, "episode")] == [2, 5]
    assert len(fake.steps) == 6


def test_a_server_that_is_still_starting_is_waited_for(run, fake):
    statuses = iter([503, 429, 502, 503, 503])
    fake.busy = lambda path: next(statuses, None)
    assert run(5).steps == 5
    fake.up = False
    with pytest.raises(workbench.UserError, match="503"):
        run(5, env__start_timeout=0.1)


def test_retry_after_is_seconds_or_a_date():
    def pause(header):
        with pytest.raises(BusyError) as caught:
            check_status(429, header)
        return caught.value.pause(2)

    headers = [
        "7",
        "Fri, 01 Jan 2100 00:00:00 GMT",
        "Sat, 01 Jan 2000 00:00:00 GMT",
        "soon",
        "nan",
        None,
    ]
    assert list(map(pause, headers)) == [7, 120, 0.5, 0.5, 0.5, 0.5]


@pytest.mark.parametrize("name", ["legal_actions", "valid_moves"])
def test_legal_actions_are_a_mask_and_no_illegal_one_is_sent(run, fake, name, caplog):
    fake.more_fields = lambda: {name: list(range(fake.count, 5))}
    keys = {"env__action_size": None, "env__action_count": 5}
    summary = run(60, "dqn", **keys, **SMALL)
    assert all(step["action"] >= index % 5 for index, step in enumerate(fake.steps))
    assert "illegal" not in caplog.text
    run(60, "dqn", **keys, **SMALL, action_masks=False)
    assert all(step["action"] >= index % 5 for index, step in enumerate(fake.steps))
    assert caplog.text.count("illegal") == 1
    assert workbench.load_policy(summary.path).observation_space.shape == (3,)
    with closing(workbench.make_env("remote", {"env.url": fake.url, "env.action_count": 5})) as env:
        assert env.reset()[1]["action_mask"].tolist() == [1, 1, 1, 1, 1]
        assert env.step(0)[4]["action_mask"].tolist() == [0, 1, 1, 1, 1]


def test_a_dropped_seed_is_warned_of_once(run, fake, caplog):
    run(5)
    assert not caplog.text
    fake.more_fields = lambda: {"luck": len(fake.resets)}
    run(10, eval__every=5, eval__episodes=1)
    assert caplog.text.count("ignores the seed") == 1


@pytest.mark.parametrize(
    ("echo", "unknown", "warns"),
    [("hard", 1, False), (None, 1, True), (None, 2, False), (None, "error", False)],
)
def test_a_dropped_task_is_warned_of(echo, unknown, warns, caplog):
    def reset(data):
        if unknown == "error":
            raise BadReplyError("no such task")
        return Reply({"x": unknown})

    first = Reply({"x": 1}, metadata={"task": echo})
    check_task("hard", first, reset, ObservationFormat({"x": 1}, []), "it")
    assert ("env.task" in caplog.text) == warns


@pytest.mark.parametrize("fake", ["openenv"], indirect=True)
def test_a_run_warns_of_a_task_that_the_server_never_mentions(run, fake, caplog):
    run(5, env__task="hard")
    assert caplog.text.count("no sign of using env.task") == 1


def test_the_keeper_stops_a_scripts_server_without_process_groups():
    as_on_windows = (
        "import os, runpy, signal, sys; del os.killpg, os.setsid, os.setpgid, signal.SIGKILL\n"
        f"runpy.run_path({keeper.__file__!r}, run_name='__main__')"
    )
    command = [sys.executable, "-c", as_on_windows, "sh -c 'sleep 60 & echo $!; wait'"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        server = int(process.stdout.readline())
        assert is_alive(server)
        process.stdin.close()
        assert process.wait(30) == 0
    assert not is_alive(server)


def test_a_windows_command_keeps_its_backslashes(monkeypatch):
    command = r"C:\Users\o'neil\serve.exe --root C:\data"
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert keeper.command_arguments(RemoteOptions(command=command).command.reveal()) == command


def test_a_server_that_drops_every_step_is_given_up(run, fake):
    fake.fault = lambda number: "drop"
    with pytest.raises(workbench.RunError, match="2 reconnects"):
        run(100)
    assert len(fake.steps) == 3


@pytest.mark.parametrize("place", ["login", "query", "header", "cookie"])
def test_credentials_reach_the_server_and_no_file(run, fake, place):
    secret = "s3cret-word"
    fake.token = base64.b64encode(f"me:{secret}".encode()).decode() if place == "login" else secret
    fake.fault = {8: f"bad request from {fake.token}"}.get
    given = {
        "login": {"env.url": fake.url.replace("//", f"//me:{secret}@")},
        "query": {"env.url": f"{fake.url}?key={secret}"},
        "header": {"env.url": fake.url, "env.headers.Authorization": f"Bearer {secret}"},
        "cookie": {"env.url": fake.url, "env.headers.Cookie": f"session={secret}; theme=dark"},
    }[place]
    with pytest.raises(workbench.RunError, match=r"bad request from \*\*\*"):
        run(20, **given)
    failure = Path("run0/failure.txt").read_bytes()
    with pytest.raises(workbench.UserError, match="Credentials are never saved"):
        workbench.resume("run0", trust=True)
    assert workbench.resume("run0", settings=given).status == "finished"
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(w.encode() in each for each in [*files, failure] for w in (secret, fake.token))


def test_a_token_in_the_command_is_in_no_file_and_no_message(run, train):
    secret = "s3cret-word"
    run(5, env__command=f"true --token {secret}")
    assert not any(secret.encode() in p.read_bytes() for p in Path().rglob("*") if p.is_file())
    absent = {"env.url": f"http://127.0.0.1:{free_port()}", "env.command": f"echo key {secret}"}
    with pytest.raises(workbench.UserError, match=r"it printed: key \*\*\*"):
        train("remote", "random", 5, **absent)


def discounts_at_the_end(run, **keys):
    agent, batches = spy()
    run(30, agent, env__action_size=1, agent__warmup=28, agent__gamma=0.5, **keys)
    return set(batches[-1].discounts[batches[-1].next_observations[:, 0] == 5])


@pytest.mark.parametrize("fake", ["openenv"], indirect=True)
def test_episodes_that_seem_to_meet_a_time_limit_are_asked_about(run):
    with pytest.raises(workbench.RunError, match=r"env\.max_episode_steps=5"):
        run(30, env__done=None)
    assert workbench.resume("run0", trust=True, settings={"env.max_episode_steps": 5}).steps == 30
    assert discounts_at_the_end(run, env__done=None, env__max_episode_steps=5) == {0.5}
    assert discounts_at_the_end(run, env__done="truncates") == {0.5}
    assert discounts_at_the_end(run, env__done=None, env__max_episode_steps=9) == {0}


@pytest.mark.parametrize("fake", ["openenv"], indirect=True)
@pytest.mark.parametrize(
    ("said", "discount"),
    [({"TimeLimit.truncated": True}, 0.5), ({"terminated": False}, 0.5), ({"truncated": False}, 0)],
)
def test_a_reply_that_says_why_it_is_done_is_believed(run, fake, said, discount):
    fake.fault = lambda number: {"metadata": said}
    assert discounts_at_the_end(run, env__done=None) == {discount}


def test_a_mask_and_success_in_a_replys_observation_are_read(run, fake):
    fake.more_fields = lambda: {"action_mask": [0, 1, 0], "is_success": fake.count == 5}
    summary = run(10, env__action_size=None, env__action_count=3)
    assert {step["action"] for step in fake.steps} == {1}
    assert [row["success"] for row in rows(summary.path, "episode")] == [1, 1]


def test_a_healthy_server_is_used_and_left_running(run, fake):
    run(5, env__command="touch started")
    assert not Path("started").exists()
    assert run(5).steps == 5


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_started_server_ends_with_its_run(number):
    port = free_port()
    command = ["run", "--env", "remote", "--agent", "random", "--budget", "1e9", "--out", "run"]
    command += ["--set", f"env.url=http://127.0.0.1:{port}"]
    process = start([*command, "--set", f"env.command={SERVE} --env CartPole-v1 --port {port}"])
    wait_for(Path("run/checkpoints/last.h5").exists)
    process.send_signal(number)
    process.communicate()
    wait_for(lambda: not is_listening(port), 10 if number == signal.SIGKILL else 0)
    assert "--trust" in cli("resume run", status=2).stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "no healthy server.*env.command"),
        ({"env.command": "no-such-program --flag"}, "ended.*No such file"),
        ({"env.command": "sleep 60", "env.start_timeout": 0.5}, "took over 0.5 s"),
        ({"env.url": "localhost:80"}, "Bad env.url"),
        ({"env.headers": {"A": "b\nc"}}, "does not allow"),
    ],
)
def test_mistakes_are_refused_before_a_run_begins(settings, message):
    with pytest.raises(workbench.UserError, match=message):
        workbench.make_env("remote", {"env.url": f"http://127.0.0.1:{free_port()}"} | settings)


@pytest.mark.slow
def test_sac_learns_on_a_server_of_the_real_openenv_package(train, caplog):
    port, script = free_port(), Path(__file__).with_name("servers.py")
    server = {
        "env.url": f"ws://127.0.0.1:{port}/ws",
        "env.command": shlex.join([sys.executable, str(script), str(port)]),
        "env.start_timeout": 180,
        "env.action_size": 1,
        "env.task": "long",
        "env.done": "truncates",
    }
    learning = SMALL | {"agent.learning_rate": 0.01, "agent.gamma": 0, "eval__every": 500}
    with closing(workbench.make_env("remote", server)) as holder:
        assert holder.reset(seed=1)[0].tolist() == pytest.approx([-0.73127, 0], abs=1e-4)
        with pytest.raises(workbench.UserError, match="CAPACITY_REACHED"):
            workbench.make_env("remote", server | {"env.reconnects": 0})
        holder.unwrapped.close()
        with pytest.raises(workbench.UserError, match=r"'force'.*env\.action_size"):
            workbench.make_env("remote", server | {"env.action_size": None})
        assert train("remote", "sac", 1000, **server | learning).eval_return > 8.5
    assert not is_listening(port)
    assert "Warning" not in caplog.text


RANGE = {"type": "number", "minimum": 0, "maximum": 0.1}
BOX = gymnasium.spaces.Box


@pytest.mark.parametrize(
    ("fields", "stated", "space", "action", "sent"),
    [
        ({"a": RANGE, "b": RANGE}, {}, BOX(0, 0.1, (2,)), np.float32([0, 0.1]), {"a": 0, "b": 0.1}),
        ({"a": {"$ref": "#/$defs/Way"}}, {}, gymnasium.spaces.Discrete(2), 1, {"a": "down"}),
        (
            {
                "a": {"type": "integer", "minimum": -1, "exclusiveMaximum": 2},
                "b": {"type": "boolean"},
            },
            {},
            gymnasium.spaces.MultiDiscrete([3, 2]),
            [0, 1],
            {"a": -1, "b": True},
        ),
        (
            {"a": {"type": "integer"}},
            {"action_count": 4},
            gymnasium.spaces.Discrete(4),
            3,
            {"a": 3},
        ),
        ({"a": {"type": "number"}}, {"action_size": 1}, BOX(-1, 1), [0.5], {"a": 0.5}),
        ({}, {"action_size": 1, "action_high": 3}, BOX(-1, 3), [2.0], {"action": [2.0]}),
    ],
)
def test_actions_follow_the_schema_or_the_user(fields, stated, space, action, sent):
    others = {"metadata": {"type": "object"}, "note": {"type": "string"}}
    schema = {"properties": fields | others, "$defs": {"Way": {"enum": ["up", "down"]}}}
    found = ActionFormat(RemoteOptions(**stated), schema)
    assert (found.space, found.fields(action)) == (space, sent)


@pytest.mark.parametrize(
    ("legal", "mask"),
    [([1], [0, 1]), ([1, 0], [1, 1]), ([1, 1], [1, 1]), ([True, False], [1, 0]), (["up"], None)],
)
def test_legal_actions_are_listed_or_are_flags(legal, mask):
    found = ActionFormat(RemoteOptions(action_count=2), {}).mask(legal)
    assert (found if found is None else found.tolist()) == mask
