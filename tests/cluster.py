"""A real Dask scheduler and its worker processes on loopback, and tasks that misbehave."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from broker import wait_for

ON_LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@contextmanager
def dask_cluster(folder, workers, *options):
    """Yields the scheduler's address and the workers' processes."""
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # the same code as ours
        processes.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        for _ in range(workers):
            start("worker", "--scheduler-file", "scheduler.json", "--nthreads", "1", *options)
        card = folder / "scheduler.json"
        wait_for(lambda: card.exists() and card.read_text().endswith("}"))
        yield json.loads(card.read_text())["address"], processes[1:]
    finally:
        for process in reversed(processes):
            process.kill()
            process.wait()


def multiply_or_die(factor, job, beat):
    """A job that is a path kills its worker if the file is there, and takes it away unless it is "always"."""
    if not isinstance(job, Path):
        return factor * job
    if job.exists():
        if job.name != "always":
            job.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return "survived"


def plod_or_hang(seconds, job, beat):
    """Any job but "hang" makes steady progress for `seconds`."""
    if job == "hang":
        threading.Event().wait()
    for _ in range(round(10 * seconds)):
        beat()
        time.sleep(0.1)
    return job
