"""Opens a stream URL or a webcam, and says plainly why not."""

import errno
import re
import ssl
import sys
from collections.abc import Iterator
from time import monotonic, sleep
from urllib.parse import quote

import av
from av.container import InputContainer
from av.device import enumerate_input_devices

from passerby.errors import SourceError
from passerby.video.decoding import open_input, packet_of
from passerby.video.hls import Fetcher
from passerby.video.names import Source, hide_passwords, is_url

STALL = 5.0
"""Seconds of silence after which a connection counts as dead."""

_ENCRYPTED = ("rtsps", "https")
_SCHEMES = ("rtsp", "rtsp+udp", "http", "rtmp", *_ENCRYPTED, *(f"{name}+insecure" for name in _ENCRYPTED))
_OPTIONS = {
    # No "file": a playlist from the network must not name one.
    "protocol_whitelist": "tcp,udp,tls,rtp,http,https,httpproxy,crypto,rtmp",
    # The defaults swallow seconds of video, and making up timestamps holds frames back.
    "analyzeduration": "300000",
    "fpsprobesize": "0",
    "fflags": "-genpts",
}
# FFmpeg would take the files that a `Fetcher` gives it for connections of its own, and try to reuse them.
_HLS_OPTIONS = _OPTIONS | {"http_persistent": "0", "http_multiple": "0"}
_NO_PLAYLISTS = {"format_whitelist": ",".join(av.formats_available - {"hls", "dash", "concat"})}
_CAUSES = {
    av.error.HTTPUnauthorizedError: "the user name or password is wrong or missing",
    av.error.HTTPForbiddenError: "this user may not watch it",
    av.error.HTTPNotFoundError: "the server has no stream at this path",
    av.error.ConnectionRefusedError: "nothing listens at this address and port",
    av.error.TimeoutError: "it does not answer",
    av.error.ExitError: "it does not answer",
    av.error.BlockingIOError: "it has stopped sending video",
    av.error.EOFError: "it hung up",
    av.error.InvalidDataError: "what it sends is not video",
}


def camera_name(source: Source) -> str:
    return f"webcam {source}" if str(source).isdigit() else hide_passwords(str(source))


def check_scheme(source: Source) -> None:
    if is_url(source) and str(source).partition(":")[0].lower() not in _SCHEMES:
        raise SourceError(f"Cannot read {camera_name(source)}: a URL must start with {', '.join(_SCHEMES)}.")


def open_camera(source: Source, watchful: bool) -> InputContainer:
    """Reading fails after `STALL` seconds without data or, if `watchful`, without a frame.

    The second has FFmpeg take the GIL several times for each network packet, which is too dear for every day.
    """
    timeout = (2 * STALL, STALL if watchful else None)
    if not is_url(source):
        address, driver = _webcam(str(source))
        return open_input(address, {"framerate": "30"}, format=driver, timeout=timeout)
    address, options = _stream(str(source))
    try:
        container = open_input(address, options, timeout=timeout)
    except av.error.ArgumentError:  # It is not on the list of formats.
        if not address.startswith("https:"):
            raise
        fetch = Fetcher(address, options["tls_verify"] == "1", STALL)
        container = open_input(fetch.address, _HLS_OPTIONS, format="hls", timeout=timeout, io_open=fetch)
    # Some cameras announce an endless stream as a huge file, but a still picture and a recording have an end.
    still = container.format.name.endswith(("_pipe", "image2")) and 0 < (container.size or 0) < 2**26
    if address.startswith("http") and (container.duration or still) and container.size:
        container.close()
        raise SourceError(f"{camera_name(source)} is a file, not a live stream. Download it first.")
    return container


def webcam_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Copies, since the originals lie in the driver's few buffers, which vanish when it is unplugged."""
    latest = monotonic()
    while True:
        try:
            for packet in filter(lambda packet: packet.size, container.demux(stream)):
                copy, latest = packet_of(bytes(packet)), monotonic()
                copy.pts, copy.dts = packet.pts, packet.dts
                yield copy
            return
        except BlockingIOError:  # AVFoundation's answer until the next frame is ready.
            if monotonic() > latest + STALL:
                raise
            sleep(0.005)


def explain(error: Exception, source: Source) -> str:
    """FFmpeg's own message holds the whole URL, password and all."""
    if isinstance(error, OSError) and not isinstance(error, av.FFmpegError):  # From a `Fetcher`.
        return f"Cannot read {camera_name(source)}: {getattr(error, 'reason', error)}."
    if not isinstance(error, av.FFmpegError):
        return hide_passwords(str(error))
    cause = _CAUSES.get(type(error), error.strerror)
    scheme = str(source).partition(":")[0].lower()
    if error.errno == errno.EIO and scheme in _ENCRYPTED:
        cause = (
            "the host name is unknown, or its certificate is not trusted or is for another name. Name the "
            "camera's own certificate in SSL_CERT_FILE and use the host name that it holds, "
            f"or start the URL with {scheme}+insecure://"
        )
    elif error.errno == errno.EIO and is_url(source):
        cause = "the host name is unknown, or the connection broke"
    elif isinstance(error, av.error.InvalidDataError) and scheme.startswith("rtsp"):
        cause = "it does not answer as an RTSP camera"
    return f"Cannot read {camera_name(source)}: {cause}."


def _stream(url: str) -> tuple[str, dict[str, str]]:
    """The address and options that FFmpeg needs for `url`."""
    scheme, _, rest = url.strip().partition("://")
    scheme, _, variant = scheme.lower().partition("+")
    rtsp = scheme.startswith("rtsp")
    options = _OPTIONS | {"timeout" if rtsp else "rw_timeout": str(round(STALL * 1e6))}
    if rtsp:
        options |= {"rtsp_transport": "udp" if variant == "udp" else "tcp", "allowed_media_types": "video"}
    if scheme == "https":
        options |= _NO_PLAYLISTS
    if scheme in _ENCRYPTED:
        # By default FFmpeg sends the password to anyone who answers.
        options["tls_verify"] = "0" if variant == "insecure" else "1"
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
    return f"{scheme}://{_escape_login(rest)}", options


def _escape_login(rest: str) -> str:
    """People paste passwords with `#`, `/`, `?` or `@` in them as they are."""
    login, at, place = rest.rpartition("@")
    if not at or re.match(r"(\[.*\]|[^:/]*)(:[0-9]+)?/", login):  # Then the @ is in the path.
        return rest
    return f"{quote(login, safe=':%')}@{place}"


def _webcam(name: str) -> tuple[str, str]:
    """Its address and FFmpeg's name for this system's webcam driver."""
    if sys.platform == "darwin":
        return f"{name}:none", "avfoundation"
    if sys.platform == "win32":
        webcams = [device for device in enumerate_input_devices("dshow") if "video" in device.media_types]
        if int(name) >= len(webcams):
            raise SourceError(f"There is no webcam {name}.")
        return f"video={webcams[int(name)].name}", "dshow"
    return f"/dev/video{name}" if name.isdigit() else name, "v4l2"
