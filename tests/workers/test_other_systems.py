"""Windows and macOS, as their documentation has them: with what they lack taken away."""

import io
import os
import signal
import subprocess
from contextlib import closing

import torch

from workbench.runtime.components import choose_device
from workbench.workers.executors import LocalExecutor, usable_cores
from workbench.workers.threads import limited_threads

ACCELERATE = "VECLIB_MAXIMUM_THREADS"


def test_workers_need_no_posix_call_and_bound_accelerates_threads(monkeypatch):
    for name in ("setpgid", "killpg", "sched_getaffinity"):
        monkeypatch.delattr(os, name, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)

    def windows_popen(*arguments, creationflags, popen=subprocess.Popen, **options):
        assert (creationflags, options.get("process_group")) == (512, None)
        process = popen(*arguments, **options)
        process.kill = lambda kill=signal.SIGKILL: process.send_signal(kill)
        monkeypatch.delattr(signal, "SIGKILL")
        return process

    monkeypatch.setattr(subprocess, "Popen", windows_popen)
    assert usable_cores() >= 1
    with closing(LocalExecutor(io.BytesIO, 1, threads=3, timeout=60)) as executor:
        assert executor.submit(lambda resident: os.environ[ACCELERATE]).result() == "3"


def test_accelerate_is_bounded_for_the_run_alone(monkeypatch):
    monkeypatch.delenv(ACCELERATE, raising=False)
    with limited_threads(2):
        assert os.environ[ACCELERATE] == "2"
    assert ACCELERATE not in os.environ


def test_auto_takes_apples_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device("auto") == choose_device("mps") == "mps"
