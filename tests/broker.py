"""A real Mosquitto on loopback, and a subscriber that remembers what it hears."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")


def wait_for(condition, seconds=90):
    """Returns the first true result of `condition`. The limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Broker:
    """Keeps nothing across a restart, so whatever is heard after one has been sent again."""

    def __init__(self, folder, *settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._config = folder / "mosquitto.conf"
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"]
        self._config.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"])]) + "\n")

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(self._listens)
        return self

    def freeze(self):
        """As after a pulled cable: connections stay open, and nothing is answered."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def kill(self, *_):
        self._process.kill()
        self._process.wait()

    __enter__, __exit__ = start, kill

    def _listens(self):
        assert self._process.poll() is None, "Mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Subscriber:
    def __init__(self, broker, login=(None,), ca_file=None):
        self.heard = []
        self._subscribed = False
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.username_pw_set(*login)
        if ca_file:
            self.client.tls_set(str(ca_file))
        self.client.on_message = lambda _, __, message: self.heard.append(message)
        self.client.on_subscribe = lambda *_: setattr(self, "_subscribed", True)
        self.client.connect("127.0.0.1", broker.port)
        self.client.subscribe("#")
        self.client.loop_start()
        wait_for(lambda: self._subscribed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def all(self, topic):
        return [message.payload.decode() for message in list(self.heard) if message.topic == topic]

    def last(self, topic):
        return (self.all(topic) or [None])[-1]

    def expect(self, topic, value):
        wait_for(lambda: self.last(topic) == value)
