"""Listens where the site's settings say, and moves when they change."""

import errno
import logging
import math
import socket
import threading
from time import monotonic
from typing import Any

from flask import Flask, Response, jsonify, request
from waitress import create_server, wasyncore
from werkzeug.exceptions import HTTPException

from passerby.errors import OutputError, PasserbyError, describe
from passerby.live.site import WebTable, is_loopback
from passerby.live.supervisor import Supervisor
from passerby.live.web import access, api, history, metrics, pages
from passerby.settings import MAX_BYTES

log = logging.getLogger(__name__)

USUAL_PORT = 8420
THREADS = 16  # most of them wait for a picture
_MOVE_SECONDS = 1.0  # for the answer to the request that changed the address


class WebServer:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor, self._secret = supervisor, access.load_secret(supervisor.site.out_dir)
        self._app = create_app(supervisor, self._secret)
        self._running: tuple[Any, dict[int, Any], threading.Thread] | None = None
        self._settings, self._due, self._port = supervisor.site.web, math.inf, USUAL_PORT
        self._start()

    def poll(self) -> None:
        if _place(self._supervisor.site.web) == _place(self._settings):
            return
        self._due = min(self._due, monotonic() + _MOVE_SECONDS)
        if monotonic() >= self._due:
            self.close()
            self._settings, self._due = self._supervisor.site.web, math.inf
            try:
                self._start()
                self._supervisor.complain("web", "")
            except OutputError as error:
                self._supervisor.complain("web", str(error))

    def close(self) -> None:
        if self._running:
            (server, sockets, thread), self._running = self._running, None
            server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))
            thread.join(2.0)
            server.task_dispatcher.shutdown(timeout=0)

    def _start(self) -> None:
        if not (web := self._settings).enabled:
            return
        listener, sockets = self._listen(web), dict[int, Any]()
        self._port = listener.getsockname()[1]
        logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns whenever a request has to wait
        options = {"threads": THREADS, "max_request_body_size": 2 * MAX_BYTES, "ident": "Passerby"}
        server = create_server(self._app, sockets, sockets=[listener], asyncore_use_poll=True, **options)
        self._running = server, sockets, threading.Thread(target=server.run, name="web", daemon=True)
        self._running[2].start()
        host = socket.gethostname() if web.host in ("0.0.0.0", "::") else web.host
        address = f"http://[{host}]:{self._port}" if ":" in host else f"http://{host}:{self._port}"
        if not is_loopback(web.host):
            log.warning("The page is not encrypted. Keep it to a network that you trust.")
        log.info("The site's page is at %s/%s", address, "" if web.password else f"login/{self._secret}")

    def _listen(self, web: WebTable) -> socket.socket:
        family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
        try:
            try:
                return socket.create_server(
                    (web.host, self._port if web.port is None else web.port), family=family
                )
            except OSError as error:
                if web.port is not None or error.errno != errno.EADDRINUSE:
                    raise
                return socket.create_server((web.host, 0), family=family)  # another site has the usual one
        except (OSError, UnicodeError) as error:
            raise OutputError(
                f"Cannot serve the page: {getattr(error, 'strerror', error)}. See [web]."
            ) from None


def create_app(supervisor: Supervisor, secret: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions["supervisor"] = supervisor
    app.json.sort_keys = False  # type: ignore[attr-defined]
    access.guard(app, secret)
    for part in api, history, metrics, pages:
        app.register_blueprint(part.routes)

    @app.errorhandler(Exception)
    def explain(error: Exception) -> tuple[Response | str, int]:
        if isinstance(error, HTTPException):
            message, status = error.description or error.name, error.code or 500
        else:
            message = supervisor.site.hide_secrets(describe(error))
            status = 400 if isinstance(error, PasserbyError) and not isinstance(error, OutputError) else 500
            if status == 500:
                log.warning("%s", message)
        if access.is_for_programs(request):
            return jsonify(error=message), status
        return pages.page("error.html", message=message), status

    return app


def _place(web: WebTable) -> tuple[object, ...]:
    return web.enabled, web.host, web.port, bool(web.password)
