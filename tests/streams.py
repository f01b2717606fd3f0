"""Live sources on loopback: a real RTSP server, and a small HTTP camera that can misbehave."""

import base64
import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import cv2
import pytest
from recorders import picture

PASSWORD = "s3cr@t#9"

needs_mediamtx = pytest.mark.skipif(
    not shutil.which("mediamtx"), reason="MediaMTX is not on PATH, so RTSP is not tested"
)


class RtspServer:
    """MediaMTX, which loops `clip` at `url` for the user `admin`."""

    def __init__(self, clip):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self.port}/door"
        self._settings = clip.with_name(f"mediamtx-{self.port}.yml")
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [{"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}]}],
            "paths": {"door": {"alwaysAvailable": True, "alwaysAvailableFile": str(clip)}, "idle": {}},
        }
        self._settings.write_text(json.dumps(settings))
        self.process = None

    def start(self):
        self.process = subprocess.Popen(["mediamtx", self._settings], stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.02)
        raise RuntimeError("MediaMTX did not start. Version 1.17 is known to work.")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class HttpCamera(ThreadingHTTPServer):
    """Sends numbered pictures as MJPEG while `sending` is set, and `files` by their paths.

    The files need the password only if it is `locked`. `requests` has the head of all that it was sent.
    """

    rate = 20
    daemon_threads, locked = True, False

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://admin:{PASSWORD}@{self.address}/video"
        self.files, self.numbers, self.requests = {}, count(), []
        self.connections, self.hang_up, self.sending = [], False, threading.Event()
        self.sending.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.hang_up = True
        self.sending.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def parse_request(self):
        self.server.requests.append(self.raw_requestline + self.rfile.peek())
        return super().parse_request()

    def do_GET(self):
        camera = self.server
        known = (
            self.headers["Authorization"]
            == "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        )
        if self.path in camera.files and (known or not camera.locked):
            start = int(self.headers.get("Range", "bytes=0").removeprefix("bytes=").partition("-")[0])
            self.answer(206 if start else 200, {"Content-Length": len(camera.files[self.path]) - start})
            with suppress(OSError):
                self.wfile.write(camera.files[self.path][start:])
        elif not known:
            self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})
        else:
            camera.connections.append(time.monotonic())
            self.answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=next"})
            with suppress(OSError):
                self.send_pictures(camera)

    def send_pictures(self, camera):
        while camera.sending.wait() and not camera.hang_up:
            number = next(camera.numbers)
            jpeg = cv2.imencode(".jpg", picture(number))[1].tobytes()
            head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(head.encode() + jpeg + b"\r\n")
            time.sleep(1 / camera.rate)

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
