import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import workbench
from helpers import SMALL, rows, wait_for
from workbench_ellm import GoalReward
from workbench_ellm.cache import Cache
from workbench_ellm.embedder import Embedder
from workbench_ellm.goals import LanguageModelGoals, Scene, parse_bullets
from workbench_ellm.language import LocalModel
from workbench_ellm.options import GoalOptions
from workbench_ellm.served_model import is_openai

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def needing_the_hub(load):
    try:
        return load()
    except workbench.UserError as error:
        if "connect" not in str(error):
            raise
        pytest.skip(f"Hugging Face is out of reach: {error}")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    needing_the_hub(lambda: Embedder(MINI_LM, Cache(folder))("chop tree"))
    return folder


class Kitchen(gymnasium.Env):
    """Nothing to do with Crafter. Only the kettle works, and every step changes the room."""

    observation_space = action_space = gymnasium.spaces.Discrete(3)
    action_names = ("boil water", "slice bread", "open window")

    def reset(self, *, seed=None, options=None):
        self.room = 0
        return 0, {}

    def step(self, action):
        self.room += 1
        return 0, 5.0, False, False, {"succeeded": action == 0}

    def caption(self):
        return f"You are in room {self.room}."

    def sensible_actions(self):
        return ["boil water", "slice bread"] if self.room % 2 == 0 else ["open window"]


@pytest.fixture
def pay(cache):
    def pay(actions, **options):
        env, paid = GoalReward(Kitchen(), **{"cache": cache} | options), []
        for seed in range(2):
            env.reset(seed=seed)
            paid.append([round(env.step(action)[1], 2) for action in actions])
        env.close()
        return paid

    return pay


def test_goals_are_those_of_the_scene_before_and_pay_once_an_episode(pay):
    assert pay([2, 0, 0, 2, 0]) == [[0, 0, 1, 0, 0]] * 2
    assert pay([2, 0, 0, 2, 0], novelty_bias=False)[0] == [0, 0, 1, 0, 1]
    assert pay([2, 0, 0, 2, 1], require_success=False)[0] == [0, 0, 1, 1, 1]
    assert pay([2, 0, 1], require_success=False, goals="all")[0] == [1, 1, 1]


def test_uniform_goals_follow_the_seed(pay):
    paid = pay([0] * 150, goals="uniform", goal_count=1, novelty_bias=False)
    assert paid == pay([0] * 150, goals="uniform", goal_count=1, novelty_bias=False)
    assert paid[0] != paid[1]
    assert np.mean(paid) == pytest.approx(1 / 3, abs=0.08)


def completion(content, finish_reason="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


@pytest.fixture
def chat_server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append((self.path, self.headers["Authorization"], body))
            server.headers = str(self.headers)
            status, reply = server.answer(body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.answer = lambda body: completion("Try:\n- Boil some water.\n- nap")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_served_model_is_asked_once_a_scene_and_near_goals_pay_their_similarity(
    pay, chat_server, monkeypatch
):
    monkeypatch.setenv("WORKBENCH_MODEL_KEY", "key-for-tests")
    served = {"goals": "language_model", "model": "any", "model_url": chat_server.url}
    assert pay([0, 0], **served) == [[0, 0]] * 2
    (first, second), _ = pay([0, 0], threshold=0.5, **served)
    assert (0.8 < first < 0.99, second) == (True, 0)
    assert len(chat_server.asked) == 2
    path, key, body = chat_server.asked[0]
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer key-for-tests", "any")
    assert "boil, slice, open" in body["messages"][0]["content"]
    assert body["messages"][-1]["content"] == "You are in room 0."


def test_a_served_model_that_fails_stops_the_run_with_a_checkpoint(train, cache, chat_server):
    chat_server.answer = lambda body: (200, {"error": "busy"})
    keys = {"env__goals": "language_model", "env__model_url": chat_server.url, "env__cache": cache}
    with pytest.raises(workbench.RunError, match="no chat completion"):
        train("ellm", "random", 1000, **keys)
    assert workbench.inspect("run0").steps > 0
    with pytest.raises(workbench.UserError, match="WORKBENCH_MODEL_KEY"):
        train("ellm", "random", 1, env__model_url="http://me:secret@127.0.0.1/v1")


@pytest.mark.slow
def test_ellm_asks_about_each_fact_once(train, chat_server, tmp_path):
    keys = {"env__goals": "language_model", "env__model_url": chat_server.url}
    train("ellm", "random", 600, env__cache=tmp_path, env__require_success=False, **keys)
    asked = [body["messages"][-1]["content"] for *_, body in chat_server.asked]
    assert "You see grass." in asked
    assert len(asked) == len(set(asked)) < 30
    assert not any("," in each for each in asked)


@pytest.fixture
def goals(chat_server):
    options = GoalOptions(model="any", model_url=chat_server.url)
    generate = LanguageModelGoals(options, ["boil water"], {}, Cache(Path()))
    return lambda caption="A room.": generate(Scene([caption], ()), None)


def test_a_reasoning_model_gets_no_field_that_it_refuses_and_room_to_think(goals, chat_server):
    def answer(body):
        for name in {"temperature", "max_tokens"} & body.keys():
            return 400, {"error": {"message": f"'{name}' is not supported", "param": name}}
        if body["max_completion_tokens"] < 2000:
            return completion(None, "length")
        return completion("<think>\n- nap\n</think>\n- boil water")

    chat_server.answer = answer
    assert goals() == goals("Another room.") == ["boil water"]
    assert sum("temperature" in body for _, _, body in chat_server.asked) == 1


def ask(url):
    generate = LanguageModelGoals(
        GoalOptions(model="any", model_url=url), ["nap"], {}, Cache(Path())
    )
    return generate(Scene(["A room."], ()), None)


@pytest.mark.parametrize("own_key", ["", "ours"])
def test_another_server_gets_nothing_of_openais(chat_server, monkeypatch, own_key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: for-openai\nauthorization: for-openai")
    monkeypatch.setenv("WORKBENCH_MODEL_KEY", own_key)
    ask(chat_server.url)
    assert "for-openai" not in chat_server.headers
    assert chat_server.asked[0][1] == ("Bearer ours" if own_key else None)


def test_only_openais_own_address_counts_as_openai():
    assert is_openai("https://api.openai.com/v1")
    assert is_openai("https://eu.api.openai.com:443/v1")
    for url in (
        "http://api.openai.com",
        "https://api.openai.com.test",
        "https://x.test/.api.openai.com",
    ):
        assert not is_openai(url)


def test_replies_are_cached_for_each_server(chat_server):
    chat_server.answer = lambda body: completion(f"- goal {len(chat_server.asked)}")
    urls = [chat_server.url, f"{chat_server.url}/other", f"{chat_server.url}/"]
    assert [ask(url) for url in urls] == [["goal 1"], ["goal 2"], ["goal 1"]]


def test_a_rate_limit_is_waited_for(goals, chat_server):
    answers = iter([(429, {}), (503, {}), completion("- nap")])
    chat_server.answer = lambda body: next(answers)
    assert goals() == ["nap"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (completion(None), "empty"),
        (completion("- boil wa", "length"), "cut off"),
        ((200, {"choices": []}), "no chat completion"),
        ((404, {"error": {"message": "no such model"}}), "404.*no such model"),
    ],
)
def test_a_bad_reply_is_reported_and_never_cached(goals, chat_server, answer, message):
    chat_server.answer = lambda body: answer
    with pytest.raises(workbench.EnvironmentLostError, match=message):
        goals()
    chat_server.answer = lambda body: completion("- nap")
    assert goals() == ["nap"]


def test_an_empty_reply_in_an_old_cache_is_asked_for_again():
    cache = Cache(Path())
    assert [cache.fetch("m", "t", reply) for reply in (bytes, b"a".upper, b"b".upper)] == [
        b"",
        b"A",
        b"A",
    ]


@pytest.mark.slow
def test_a_real_model_follows_the_examples_and_its_shared_opening_changes_nothing():
    model = needing_the_hub(lambda: LocalModel(SMALL_MODEL))
    said = ["You see water.", "- drink water", "You see a cow.", "- eat cow", "You see water."]
    chat = [{"role": ("user", "assistant")[i % 2], "content": s} for i, s in enumerate(said)]
    reply = model(chat)
    assert "drink water" in parse_bullets(reply)
    model._read = lambda tokens: None
    assert model(chat) == reply


def test_bullets():
    reply = "Sure:\n- Chop tree.\n* **eat cow**\n2) drink water \n-\n- chop tree\nThat is all"
    assert parse_bullets(reply) == ["chop tree", "eat cow", "drink water"]


@pytest.mark.slow
def test_dqn_resumes_to_the_same_bits_with_the_real_embedder(train, cache):
    keys = SMALL | {"env__goals": "uniform", "env__steps": 60, "env__cache": cache, "horizon": 200}
    straight, stopped = (train("ellm", "dqn", budget, **keys) for budget in (200, 131))
    assert workbench.resume(stopped.path, 200, trust=True).policy_sha256 == straight.policy_sha256
    assert rows(straight.path, "episode")[0].keys() >= {"terms/goals", "terms/achievements"}


def test_the_cache_survives_a_kill_and_a_damaged_one_is_named():
    script = (
        "import itertools, pathlib; from workbench_ellm.cache import Cache\n"
        "cache = Cache(pathlib.Path('.'))\n"
        "for i in itertools.count():\n"
        "    cache.fetch('m', str(i), lambda: b'%d' % i * 100)\n"
        "    i == 500 and pathlib.Path('going').touch()"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as writer:
        wait_for(Path("going").exists)
        writer.kill()
    cache = Cache(Path())
    assert all(cache.fetch("m", str(i), bytes) == b"%d" % i * 100 for i in range(501))
    Path("bad").mkdir()
    Path("bad/ellm.sqlite3").write_text("not a database" * 100)
    with pytest.raises(workbench.RunError, match=r"bad/ellm\.sqlite3"):
        Cache(Path("bad")).fetch("m", "0", bytes)
