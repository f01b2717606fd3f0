"""Shows the annotated picture in a browser on this machine."""

import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from threading import Condition, Event, Thread
from time import monotonic, sleep

import cv2

from passerby.errors import OutputError
from passerby.geometry.boxes import Array

MAX_VIEWERS = 8
_MAX_PAUSE = 1.0  # seconds; gaps in a file are not sat through
_STALL_SECONDS = 10
_FAREWELL_SECONDS = 2  # for viewers to take the last picture and words


class Preview:
    """Serves on loopback, at a secret `url`. A slow viewer misses pictures, and never holds up tracking.

    Args:
        paced: Hold frames back to the video's own speed, since a file would otherwise flash past.
        last_words: Given whether the run is complete, a heading and the lines that the page ends with.
    """

    def __init__(self, *, paced: bool, last_words: Callable[[bool], list[str]]) -> None:
        try:
            self._server = _Server()
        except OSError as error:
            raise OutputError(f"Cannot serve the preview: {error.strerror}.") from error
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/{self._server.token}/"
        self._paced, self._time, self._due = paced, 0.0, 0.0
        self._last_words = last_words
        Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def wait_for_viewer(self, stop: Event) -> None:
        while not (self._server.viewers or stop.is_set()):
            sleep(0.05)  # not `stop.wait`, whose lock a signal's handler on this thread would need

    def wants(self, time: float) -> bool:
        if self._paced:
            now = monotonic()
            self._due = max(self._due + min(time - self._time, _MAX_PAUSE), now)
            self._time = time
            sleep(self._due - now)
        return bool(self._server.viewers)

    def show(self, picture: Array, time: float) -> None:
        with self._server.changed:
            self._server.picture = picture
            self._server.changed.notify_all()

    def close(self, *, complete: bool) -> None:
        server = self._server
        with server.changed:
            server.ending = self._last_words(complete)
            server.changed.notify_all()
            server.changed.wait_for(lambda: not (server.viewers or server.listeners), _FAREWELL_SECONDS)
        server.shutdown()
        server.server_close()


class _Server(ThreadingTCPServer):  # HTTPServer would look its own name up in DNS
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.token = secrets.token_urlsafe(16)  # every user of this machine can reach the port
        self.changed = Condition()
        self.picture: Array | None = None
        self.viewers: set[_Handler] = set()
        self.listeners: set[_Handler] = set()  # for the ending
        self.ending: list[str] | None = None


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _STALL_SECONDS

    def handle(self) -> None:
        with suppress(OSError):  # the viewer has left
            super().handle()
        with self.server.changed:
            self.server.viewers.discard(self)
            self.server.listeners.discard(self)
            self.server.changed.notify_all()

    def do_GET(self) -> None:
        token, slash, page = self.path.removeprefix("/").partition("/")
        # A web page can reach loopback by pointing its own name at it, but then that name is the Host.
        if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            self.send_error(HTTPStatus.NOT_FOUND)
        elif not page:
            self._begin("text/html")
            self.wfile.write((files("passerby.render") / "preview.html").read_bytes())
        elif page == "ending":
            self._tell_ending()
        elif page != "pictures":
            self.send_error(HTTPStatus.NOT_FOUND)
        elif len(self.server.viewers) >= MAX_VIEWERS:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        else:
            self._stream()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _begin(self, content_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()

    def _tell_ending(self) -> None:
        server = self.server
        server.listeners.add(self)
        self._begin("application/json")
        while server.ending is None:
            self.wfile.write(b" ")  # which JSON allows, and which fails once the viewer has left
            with server.changed:
                server.changed.wait_for(lambda: server.ending is not None, 1)
        self.wfile.write(json.dumps(server.ending).encode())

    def _stream(self) -> None:
        server, picture = self.server, self.server.picture
        server.viewers.add(self)
        self._begin("multipart/x-mixed-replace; boundary=picture")
        self.wfile.write(b"--picture\r\n")
        while True:
            with server.changed:
                while server.picture is picture and server.ending is None:
                    server.changed.wait()
                if server.picture is picture:
                    return
                picture = server.picture
            jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
            head = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            self.wfile.write(head + jpeg + b"\r\n--picture\r\n")
