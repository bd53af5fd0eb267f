"""A tracking store that fails never stops training."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import workbench
from helpers import contents
from toys import Counter
from workbench.testing import Match


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One for all tests, since a new one takes seconds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        import mlflow

        uri = f"sqlite:///{tmp_path_factory.mktemp('store')}/mlflow.db"
        yield uri, mlflow.MlflowClient(uri)


@pytest.fixture
def client(store, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store[0])
    return store[1]


@pytest.fixture
def run(train, request):
    return lambda: train(Match, "random", 30, loggers__mlflow__experiment=request.node.name)


@pytest.fixture
def logged(client, request):
    def logged():
        experiment = client.get_experiment_by_name(request.node.name)
        (found,) = client.search_runs([experiment.experiment_id])
        history = client.get_metric_history(found.info.run_id, "episode/return")
        return found.info, sorted(point.step for point in history)

    return logged


def test_points_wait_while_the_server_answers_503(run, logged, store, monkeypatch, caplog):
    class Unavailable(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(503)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Unavailable) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        summary = run()
        server.shutdown()
    assert summary.status == "finished"
    assert caplog.text.count("cannot log to MLflow") == 1
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store[0])
    workbench.resume(summary.path, 50, env=Match)
    assert logged()[1] == [10, 20, 30, 40, 50]


@pytest.mark.slow
def test_the_store_in_the_run_folder_may_have_any_name(caplog):
    settings = {"workers": 0, "eval.every": 0, "loggers.progress": False}
    workbench.run(
        Match, "random", 10, out="my runs/rate=1%20?", settings=settings, loggers=["mlflow"]
    )
    assert list(Path().rglob("*.db")) == [Path("my runs/rate=1%20?/mlflow.db")]
    assert "Warning" not in caplog.text


def test_a_deleted_run_is_followed_by_a_new_one(run, logged, client, caplog):
    summary = run()
    client.delete_run(logged()[0].run_id)
    workbench.resume(summary.path, 50, env=Match)
    assert "is gone" in caplog.text
    assert logged()[1] == [40, 50]


def test_a_deleted_experiment_is_named(run, logged, client, caplog):
    summary = run()
    client.delete_experiment(logged()[0].experiment_id)
    assert workbench.resume(summary.path, 50, env=Match).status == run().status == "finished"
    assert caplog.text.count("is deleted: restore it") == 2


def test_two_runs_may_create_the_experiment_at_once(run, logged, client, monkeypatch, caplog):
    create = type(client).create_experiment

    def after_another_run(self, name):
        create(self, name)
        return create(self, name)

    monkeypatch.setattr(type(client), "create_experiment", after_another_run)
    run()
    assert logged()[1] == [10, 20, 30]
    assert "Warning" not in caplog.text


def test_episodes_that_end_together_with_equal_returns_all_arrive(train, logged, request):
    train(Counter, "random", 192, num_envs=32, loggers__mlflow__experiment=request.node.name)
    assert len(logged()[1]) == 64


@pytest.fixture
def echo():
    """A server that refuses every request, and repeats it."""

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked += 1
            self.send_error(400, explain=f"{self.path} {self.headers}")

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        server.asked, server.address = 0, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "uri", ["http://{}/?token=SECRET", "http://SECRET@{}", "http://me:SECRET@{}"]
)
def test_a_token_in_the_uri_is_neither_saved_nor_shown(train, store, echo, uri, caplog):
    run = train(Match, "random", 10, loggers__mlflow__uri=uri.format(echo.address))
    assert echo.asked
    assert "cannot log to MLflow" in caplog.text
    assert b"SECRET" not in b"".join([caplog.text.encode(), *contents(run.path).values()])
