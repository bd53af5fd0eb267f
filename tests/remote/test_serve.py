import json
import re
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx
import numpy as np
import pytest
import websocket
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import workbench
from helpers import ROOT, SMALL, refusal, rows, start
from workbench.testing import check_environment


@contextmanager
def served(arguments):
    with start(f"serve --port 0 {arguments}") as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline()).group()
        finally:
            server.terminate()
        assert server.wait(10) == 0


@pytest.mark.slow
@pytest.mark.parametrize(("env", "agent"), [("Pendulum-v1", "sac"), ("CartPole-v1", "dqn")])
def test_training_through_the_server_gives_the_same_bits(train, env, agent):
    with served(f"--env {env}") as url:
        remote = train("remote", agent, 450, env__url=url, preset=False, **SMALL)
    assert remote.policy_sha256 == train(env, agent, 450, preset=False, **SMALL).policy_sha256


MASKED = """
import gymnasium, numpy as np

class Masked(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(3)
    action_space = gymnasium.spaces.MultiDiscrete([3, 2])

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return 0, {}

    def action_masks(self):
        return np.arange(3) == self.count, np.ones(2, bool)

    def step(self, action):
        paid, self.count = float(action[0] == self.count), self.count + 1
        info = {"is_success": np.float32(1), "reward_terms": {"odd": np.nan}}
        return self.count, paid, self.count == 2, False, info
"""


def test_masks_and_success_are_passed_on(train, tmp_path):
    (tmp_path / "masked.py").write_text(MASKED)
    with served("--env masked.py:Masked") as url:
        episodes = rows(train("remote", "random", 20, env__url=url).path, "episode")
    assert {(row["return"], row["success"]) for row in episodes} == {(2, 1)}


@pytest.mark.slow
def test_late_rewards_are_paid_at_the_last_step_of_the_task_that_is_asked_for(train):
    with served("--env olgen --set env.steps=4") as url:
        remote = train("remote", "random", 8, env__url=url, env__task="puzzle")
    local = train("olgen", "random", 8, env__steps=4, env__task="puzzle", preset=False)
    returns = [[row["return"] for row in rows(each.path, "episode")] for each in (remote, local)]
    assert returns[0] == pytest.approx(returns[1])
    assert len(returns[0]) == 2


@pytest.fixture(scope="module")
def url():
    with served("--env battery --max-message-bytes 1000") as url:
        yield url


def test_openenvs_validator_passes(url, monkeypatch):
    from openenv.cli._validation import validate_running_environment

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    report = validate_running_environment(url, 60)
    assert (report["summary"]["failed_criteria"], report["mode"]) == ([], "simulation")


def test_an_episode_over_http(url):
    env = workbench.make_env("battery")
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        assert client.post("/step", json={"action": {"action": [0, 0, 0]}}).status_code == 409
        first = client.post("/reset", json={"seed": 3}).json()
        assert first["observation"]["observation"] == env.reset(seed=3)[0].tolist()
        for body in ({"action": {"action": [0.5, 0, 0]}}, {"action": [0.5, 0, 0]}):
            reward = client.post("/step", json=body).json()["reward"]
            assert reward == env.step(np.float32([0.5, 0, 0]))[1]
        bad = [b"{", b"[]", b'{"action": [2, 0, 0]}', b" " * 1001]
        assert [client.post("/step", content=b).status_code for b in bad] == [400, 422, 422, 413]
        assert client.get("/state").json()["step_count"] == 2
        assert client.post("/reset").status_code == 200


def test_only_the_servers_own_origin_is_let_in(url):
    address, port = f"{url.replace('http', 'ws')}/ws", url.rpartition(":")[2]
    with closing(websocket.create_connection(address, http_no_proxy=["127.0.0.1"])) as client:
        client.send('{"type": "reset"}')
        assert json.loads(client.recv())["type"] == "observation"

    def status(**headers):
        return httpx.post(f"{url}/mcp", headers=headers, trust_env=False).status_code

    assert status(origin=url) == status(origin=f"http://localhost:{port}") == 200
    for origin in ("http://a.invalid", "http://127.0.0.1:1", "null", "http://["):
        assert status(origin=origin) == 403
    assert status(origin=f"http://a.invalid:{port}", host=f"a.invalid:{port}") == 403


@pytest.mark.slow
def test_the_real_openenv_client_plays_an_episode(url):
    from openenv.core.generic_client import GenericEnvClient

    with GenericEnvClient(base_url=url).sync() as client:
        first = client.reset(seed=3, task="easy")
        step = client.step({"action": [0.5, 0, 0]})
        assert client.state()["step_count"] == 1
        with pytest.raises(RuntimeError, match="VALIDATION_ERROR"):
            client.step({"action": [2, 0, 0]})
    with closing(workbench.make_env("battery", {"env.task": "easy"})) as env:
        assert first.observation["observation"] == env.reset(seed=3)[0].tolist()
        assert (step.reward, step.done) == (env.step(np.float32([0.5, 0, 0]))[1], False)


def test_limits_and_bad_messages():
    def code(socket, message):
        socket.send(message if isinstance(message, str) else json.dumps(message))
        return json.loads(socket.recv(10))["data"].get("code")

    with served("--env CartPole-v1 --max-connections 1 --max-message-bytes 200") as url:
        address = f"{url.replace('http', 'ws')}/ws"
        with connect(address, proxy=None) as first:
            assert code(first, "{") == "INVALID_JSON"
            assert code(first, []) == "VALIDATION_ERROR"
            assert code(first, {"type": "dance"}) == "UNKNOWN_TYPE"
            assert code(first, {"type": "step", "data": {"action": 0}}) == "EXECUTION_ERROR"
            assert code(first, {"type": "reset", "data": {"task": "x"}}) == "EXECUTION_ERROR"
            assert code(first, {"type": "reset"}) is None
            for action in (2, 0.5, "0", None, [0, 1], 10**30):
                assert (
                    code(first, {"type": "step", "data": {"action": action}}) == "VALIDATION_ERROR"
                )
            with connect(address, proxy=None) as second:
                assert json.loads(second.recv(10))["data"]["code"] == "CAPACITY_REACHED"
            with pytest.raises(ConnectionClosed, match="too big"):
                code(first, " " * 201)
        with connect(address, proxy=None) as third:
            assert code(third, {"type": "reset"}) is None
        with pytest.raises(InvalidStatus), connect(address, proxy=None, origin="http://a.invalid"):
            pass
        assert "Cannot listen" in refusal(f"serve --env battery --port {url.rpartition(':')[2]}")
    assert "'battery'" in refusal("serve --env batery")


@pytest.mark.slow
def test_the_battery_keeps_the_contract_and_each_task_adds_a_term():
    check_environment("battery")
    for count, task in enumerate(["easy", "medium", "hard"], start=1):
        env = workbench.make_env("battery", {"env.task": task})
        env.reset(seed=0)
        steps = [env.step(np.zeros(3)) for _ in range(719)]
        assert {step[1] for step in steps} == {0}
        assert [step[3] for step in steps] == [False] * 718 + [True]
        assert len(steps[0][4]["reward_terms"]) == count


def test_the_battery_clips_the_sum_and_sells_no_more_than_it_holds():
    env = workbench.make_env("battery", {"env.task": "easy"})
    observation, sold = env.reset(seed=0)[0], []
    for _ in range(4):
        price = observation[2]
        observation, reward, *_ = env.step(np.array([1, 1, -0.5]))
        sold.append(reward / (price - 0.02))
    assert sold == pytest.approx([1, 0.9, 0, 0], abs=1e-5)


@pytest.mark.slow
def test_the_example_beats_both_rules():
    command = [sys.executable, ROOT / "examples/battery.py", "4k"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    idle, rule, sac = (float(line.rpartition(" ")[2]) for line in printed.splitlines()[-3:])
    assert 0 == idle < rule < sac
