import io
import os
import signal
from contextlib import closing

from workbench.workers.process import Worker


def test_an_environments_worker_outlasts_stop_signals_and_a_closed_pipe():
    def endure(resident):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.raise_signal(number)
        reader, writer = os.pipe()
        os.close(reader)
        os.dup2(writer, 1)
        print("to no one", flush=True)
        return "alive"

    with closing(Worker(io.BytesIO, threads=1, timeout=0)) as worker:
        worker.send(endure)
        assert worker.receive() == "alive"
