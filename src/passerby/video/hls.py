"""HLS over HTTPS. FFmpeg drops its TLS options after the first playlist, so Python does the fetching."""

import ssl
from collections.abc import Callable
from io import BytesIO
from types import SimpleNamespace
from typing import Any
from urllib import request
from urllib.parse import unquote, urlsplit


class Fetcher:
    """PyAV's `io_open`. It speaks only HTTPS, and gives the login in `url` to no other host or port.

    `address` is the playlist's, without the login and after any redirect.
    """

    def __init__(self, url: str, verify: bool, timeout: float) -> None:
        parts, logins = urlsplit(url), request.HTTPPasswordMgrWithDefaultRealm()
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        logins.add_password(None, bare.netloc, unquote(parts.username or ""), unquote(parts.password or ""))
        tls = ssl.create_default_context() if verify else ssl._create_unverified_context()
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # It refuses home-made certificates that FFmpeg takes.
        self._opener, self._timeout, self._failed = request.OpenerDirector(), timeout, False
        for handler in (
            *(request.HTTPSHandler(context=tls), request.UnknownHandler(), request.HTTPCookieProcessor()),
            *(request.HTTPBasicAuthHandler(logins), request.HTTPDigestAuthHandler(logins)),
            *(request.HTTPRedirectHandler(), request.HTTPErrorProcessor(), request.HTTPDefaultErrorHandler()),
        ):
            self._opener.add_handler(handler)
        with self._opener.open(bare.geturl(), timeout=timeout) as playlist:
            self.address: str = playlist.url

    def __call__(self, url: str, flags: int, options: dict[str, str]) -> Any:
        start, end = options.get("offset"), options.get("end_offset")
        wanted = request.Request(url, headers={"Range": f"bytes={start}-{int(end) - 1}"} if end else {})
        body = self._attempt(self._opener.open, wanted, None, self._timeout) or BytesIO()
        return SimpleNamespace(read=lambda size: self._attempt(body.read1, size), close=body.close)

    def _attempt(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Nothing is tried after an error: PyAV raises it once FFmpeg gives up, and would print a second."""
        if self._failed:
            return b""
        self._failed = True
        result, self._failed = action(*arguments), False
        return result
