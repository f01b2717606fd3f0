"""A real file system that is small enough to fill."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def small_disk(folder):
    """Mounts 32 MB of memory on `folder`."""
    folder.mkdir(exist_ok=True)
    command = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if sys.platform != "linux" or not shutil.which("mount") or subprocess.run(command).returncode:
        pytest.skip("Only root on Linux can mount a small disk")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    """Returns the file that takes up the room."""
    with (filler := disk / "filler").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - leaving)
    return filler
