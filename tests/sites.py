"""A running `passerby watch`, as a command or on a thread, and a camera for it."""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from broker import wait_for
from streams import RtspServer

from passerby.live.site import Site
from passerby.live.supervisor import watch

WATCH = [Path(sys.executable).with_name("passerby"), "watch"]


def busy_camera(example_clip, folder):
    """The example clip at half its size and twice its speed, so that little is computed and much happens."""
    clip = folder / "loop.mp4"
    encoding = "-vf scale=384:288,setpts=PTS/2 -r 14 -g 7 -bf 0 -preset ultrafast"
    subprocess.run(["ffmpeg", "-v", "error", "-i", example_clip, *encoding.split(), clip], check=True)
    return RtspServer(clip)


def announced_link(messages):
    """The latest address of the page in what `messages` returns, once there is one."""
    return wait_for(lambda: re.findall(r"page is at (\S+)", messages()))[-1]


@contextmanager
def command(**options):
    """The command, which must end well when it is asked to, and leave no process behind."""
    with (
        Path("messages.txt").open("a") as messages,
        subprocess.Popen(WATCH, **{"stderr": messages, "process_group": 0, **options}) as process,
    ):
        try:
            yield process
        finally:
            children = psutil.Process(process.pid).children()
            os.killpg(process.pid, signal.SIGTERM)
        assert process.wait() == 0
    wait_for(lambda: not any(map(is_alive, children)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Watching:
    """The library's `watch` on a thread, with each camera's status and every state it has been in."""

    def __enter__(self):
        self.now, self.states, self._stop = {}, {}, threading.Event()
        self._thread = threading.Thread(target=watch, args=(Site.load("cameras.toml"), self._stop, self._see))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _see(self, statuses):
        self.now = dict(statuses)
        for name, status in statuses.items():
            self.states.setdefault(name, set()).add(status.state)

    def until(self, name, state, seconds=90):
        wait_for(lambda: name in self.now and self.now[name].state == state, seconds)

    def until_tracking(self, *names):
        for name in names:
            wait_for(lambda name=name: name in self.now and self.now[name].people and process_of(name))


def process_of(camera):
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            if any(
                Path(file.path).parent == Path("results", camera).resolve() and file.path.endswith(".jsonl")
                for file in child.open_files()
            ):
                return child
    return None
