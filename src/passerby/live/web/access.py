"""Who may use the site: whoever has its secret or its password, and never a page from somewhere else."""

import hmac
import secrets
import threading
from collections import deque
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from time import monotonic
from urllib.parse import urlsplit

from flask import Flask, Request, Response, abort, current_app, redirect, request, session
from flask.typing import ResponseReturnValue

from passerby.files import DiskFullError, write_whole
from passerby.live.site import is_loopback
from passerby.live.web import supervisor
from passerby.live.web.pages import page

SECRET_FILE = ".secret"
MAX_GUESSES, GUESS_SECONDS = 10, 60.0  # of the password, from everyone together
_SECRET_BYTES = 24
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def load_secret(out_dir: Path) -> str:
    """It is made once. On a full disk it lasts only for this run."""
    with suppress(OSError, UnicodeError):
        if len(secret := (out_dir / SECRET_FILE).read_text("ascii").strip()) >= _SECRET_BYTES:
            return secret
    secret = secrets.token_hex(_SECRET_BYTES)
    with suppress(DiskFullError):
        write_whole(out_dir / SECRET_FILE, secret + "\n")
    return secret


def is_for_programs(asked: Request) -> bool:
    return asked.path.startswith(("/api/", "/metrics"))


def sign_in() -> None:
    """For as long as the secret and the password stay what they are."""
    session.permanent, session["pass"] = True, _present_pass()


def guard(app: Flask, secret: str) -> None:
    app.secret_key = secret
    app.config.update(
        # Browsers give a host's cookies to all its ports, where other sites may be.
        SESSION_COOKIE_NAME=f"passerby-{_signed(secret, 'cookie')[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=90),
    )
    wrong_guesses, guessing = deque[float](maxlen=MAX_GUESSES), threading.Lock()

    @app.before_request
    def check() -> ResponseReturnValue | None:
        if not supervisor().site.web.password and not _is_local():
            abort(403, "Without a password, this page is only for the computer that it runs on.")
        if request.method not in ("GET", "HEAD") and _is_from_elsewhere():
            abort(403, "This came from another site.")
        token = request.authorization and request.authorization.token
        if _same(session.get("pass", ""), _present_pass()) or _same(token or "", secret):
            return None
        if is_for_programs(request):
            abort(401, "Send the site's secret in the header Authorization: Bearer SECRET.")
        return None if request.endpoint in ("login", "login_by_link") else redirect("/login")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/login/<given>")
    def login_by_link(given: str) -> ResponseReturnValue:
        if not _same(given, secret):
            return _login_page("This link is not, or no longer, the site's."), 403
        sign_in()
        return redirect("/")

    @app.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        if request.method != "POST" or not (password := supervisor().site.web.password):
            return _login_page()
        with guessing:
            if len(wrong_guesses) == MAX_GUESSES and monotonic() - wrong_guesses[0] < GUESS_SECONDS:
                return _login_page("There were too many wrong passwords. Wait a minute."), 429
            if not _same(request.form.get("password", ""), password):
                wrong_guesses.append(monotonic())
                return _login_page("That is not the password."), 403
        sign_in()
        return redirect("/", 303)

    @app.post("/logout")
    def logout() -> ResponseReturnValue:
        session.clear()
        return redirect("/login", 303)


def _login_page(refusal: str = "") -> str:
    return page("login.html", refusal=refusal, has_password=bool(supervisor().site.web.password))


def _is_local() -> bool:
    """The name matters too: a stranger's may be made to point at this computer."""
    return is_loopback(request.remote_addr or "") and is_loopback(
        urlsplit(f"//{request.host}").hostname or ""
    )


def _is_from_elsewhere() -> bool:
    """A browser always says where a change comes from. Other programs say nothing, and carry no cookie."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return (origin := request.headers.get("Origin")) is not None and origin.partition("://")[
        2
    ] != request.host


def _present_pass() -> str:
    return _signed(str(current_app.secret_key), f"password {supervisor().site.web.password or ''}")


def _signed(secret: str, text: str) -> str:
    return hmac.new(secret.encode(), text.encode(errors="replace"), "sha256").hexdigest()


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode(errors="replace"))
