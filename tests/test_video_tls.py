"""A password goes only to a trusted certificate, in every request of a stream."""

import shutil
import ssl
import subprocess

import pytest
from recorders import SIZE, record
from streams import PASSWORD, HttpCamera

from passerby import SourceError
from passerby.video import Video

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")


@pytest.fixture
def certify(tmp_path, monkeypatch):
    """Makes a server's TLS settings, with a certificate of its own for `name`."""

    def make(name="IP:127.0.0.1", trusted=True):
        key, certificate = tmp_path / "key.pem", tmp_path / f"{trusted}.pem"
        request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=door -addext subjectAltName={name}"
        subprocess.run(
            [*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
        if trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        return tls

    return make


@pytest.fixture
def segment(tmp_path):
    return record(tmp_path / "0.ts", 50, rate=25).read_bytes()


def serve_hls(camera, segment, entry="0.ts"):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{entry}\n"
    camera.locked = True
    camera.files = {"/hls/live.m3u8": playlist.encode(), "/hls/0.ts": segment}
    return camera.url.replace("/video", "/hls/live.m3u8")


def size_of(url):
    with Video(url) as video:
        return video.size


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_an_unknown_certificate_is_sent_nothing(certify, scheme):
    with HttpCamera(certify(trusted=False)) as camera:
        with pytest.raises(SourceError, match=rf"not trusted.*{scheme}\+insecure"):
            Video(camera.url.replace("https", scheme))
        assert not camera.requests


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("kind", ["mjpeg", "hls"])
def test_a_trusted_certificate_or_insecure_gives_video(certify, segment, kind, trusted):
    with HttpCamera(certify(trusted=trusted)) as camera:
        url = serve_hls(camera, segment) if kind == "hls" else camera.url
        assert size_of(url if trusted else url.replace("https", "https+insecure")) == SIZE


def test_the_advice_on_a_certificate_for_another_name_works(certify):
    with HttpCamera(certify("DNS:localhost")) as camera:
        with pytest.raises(SourceError, match="use the host name that it holds"):
            Video(camera.url)
        assert not camera.requests
        assert size_of(camera.url.replace("127.0.0.1", "localhost")) == SIZE


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_an_hls_segment_is_not_fetched_from_an_untrusted_server(certify, segment, capfd, scheme):
    unknown = certify(trusted=False) if scheme == "https" else None
    with HttpCamera(certify()) as camera, HttpCamera(unknown) as other:
        serve_hls(other, segment)
        entry = f"{scheme}://{other.address}/hls/0.ts"
        with pytest.raises(SourceError) as refusal:
            Video(serve_hls(camera, segment, entry))
        assert not other.requests
        assert refusal.match("certificate" if unknown else "unknown url type")
    assert PASSWORD not in str(refusal.value) and capfd.readouterr() == ("", "")


def test_the_login_stays_with_its_own_server(certify, segment):
    with HttpCamera(tls := certify()) as camera, HttpCamera(tls) as other:
        serve_hls(other, segment)
        with pytest.raises(SourceError, match="Unauthorized"):
            Video(serve_hls(camera, segment, f"https://{other.address}/hls/0.ts"))
        assert other.requests and not any(b"Basic" in request for request in other.requests)


def test_an_hls_segment_may_be_part_of_a_file(certify, segment):
    with HttpCamera(certify()) as camera:
        entry = f"#EXT-X-BYTERANGE:{len(segment)}@500\n0.ts"
        assert size_of(serve_hls(camera, bytes(500) + segment, entry)) == SIZE
        assert any(f"bytes=500-{499 + len(segment)}".encode() in request for request in camera.requests)
