"""Servers for the client's tests. As a script, it is one made with the real openenv package."""

import json
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websockets.sync.server import serve


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Fake:
    """Counts to 5. `fault(number)` gives what goes wrong with the step of that number, from 1."""

    def __init__(self, dialect, fault=lambda number: None, token=None):
        self.steps, self.resets, self.fault, self.token, self.up = [], [], fault, token, True
        self.dialect, self.connections, self.busy = dialect, 0, lambda path: None
        self.more_fields = lambda: {}
        self.server = self._rest() if dialect == "rest" else self._openenv()
        self.url = f"http://127.0.0.1:{self.server.socket.getsockname()[1]}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def page(self, path, headers):
        if self.token and self.token not in str(headers) + path:
            return 401
        if status := self.busy(path):
            return status
        known = ["/api/health", "/reset", "/step"] if self.dialect == "rest" else ["/health", "/ws"]
        return 503 if not self.up else 200 if path.partition("?")[0] in known else 404

    def answer(self, kind, data):
        """The text to send, or None to hang up."""
        (self.steps if kind == "step" else self.resets).append(data)
        self.count = self.count + 1 if kind == "step" else 0
        fault = self.fault(len(self.steps)) if kind == "step" else None
        if fault in ("drop", "die", "hang"):
            self.up = fault != "die"
            time.sleep(1.5 * (fault == "hang"))
            return None
        if isinstance(fault, str):
            return fault
        observation, over = {"count": self.count, "label": "x", "pair": [1, 2]}, self.count == 5
        observation |= self.more_fields()
        if self.dialect == "rest" and kind == "reset":
            return json.dumps(observation)
        ends = (
            {"terminated": False, "truncated": over} if self.dialect == "rest" else {"done": over}
        )
        reply = {"observation": observation, "reward": 1, **ends} | (fault or {})
        return json.dumps(
            reply if self.dialect == "rest" else {"type": "observation", "data": reply}
        )

    def _rest(self):
        fake = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def setup(self):
                fake.connections += 1
                super().setup()

            def do_GET(self):
                status, text = fake.page(self.path, self.headers), "{}"
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if status == 200 and body:
                    text = fake.answer(self.path[1:].partition("?")[0], json.loads(body))
                self.close_connection = text is None
                if text is not None:
                    self.send_response(status)
                    self.send_header("Content-Length", len(text.encode()))
                    self.send_header("Retry-After", "0.01")
                    self.end_headers()
                    self.wfile.write(text.encode())

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        return ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def _openenv(self):
        def page(connection, request):
            status = self.page(request.path, request.headers)
            if not (status == 200 and request.path.startswith("/ws")):
                return connection.respond(status, "{}")
            return None

        def converse(connection):
            for message in map(json.loads, connection):
                if message["type"] == "close" or not (text := self.answer(*message.values())):
                    return
                connection.send(text)

        return serve(converse, "127.0.0.1", 0, process_request=page)


def serve_with_openenv(port):
    import random

    import uvicorn
    from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

    class Push(Action):
        force: list[float]

    class Seen(Observation):
        target: float
        note: str = ""
        hint: float | None = None

    class Follow(Environment):
        state = State()

        def reset(self, seed=None, episode_id=None, task="short", **others):
            self.rng, self.left = random.Random(seed), {"short": 5, "long": 10}[task]
            self.target = self.rng.uniform(-1, 1)
            return Seen(target=self.target)

        def step(self, action, timeout_s=None, **others):
            reward = 1 - abs(action.force[0] - self.target)
            self.target, self.left = self.rng.uniform(-1, 1), self.left - 1
            return Seen(target=self.target, hint=0.5, reward=reward, done=self.left == 0)

    uvicorn.run(
        create_fastapi_app(Follow, Push, Seen), host="127.0.0.1", port=port, log_level="error"
    )


if __name__ == "__main__":
    serve_with_openenv(int(sys.argv[1]))
