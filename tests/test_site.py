"""Reading cameras.toml."""

import inspect
from urllib.parse import unquote, urlsplit

import pytest

import passerby
from passerby.errors import InputError
from passerby.live.site import Site

DOOR = '[cameras.door]\nurl = "rtsp://127.0.0.1/door"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "cameras.toml").write_bytes(text.encode(encoding))
        return Site.load(tmp_path / "cameras.toml")

    return load


def test_a_url_is_enough_and_nothing_is_deleted_by_default(load, tmp_path):
    site = load(DOOR)
    [door] = site.cameras
    assert (door.name, door.url, site.keep_days, site.mqtt) == ("door", "rtsp://127.0.0.1/door", None, None)
    assert (door.folder, door.scene) == (tmp_path / "results/door", tmp_path / "results/door/door.scene")


def test_learning_takes_the_arguments_of_learn(load):
    learning = load(DOOR + '[learning]\ndevice = "cuda:1"').learning.arguments
    assert inspect.signature(passerby.learn).bind("door.mp4", **learning).arguments["device"] == "cuda:1"


def test_paths_are_from_the_file_also_as_notepad_saves_it(load, tmp_path):
    (tmp_path / "door.toml").write_text("[lines.sill]\npoints = [[0, 50], [90, 50]]")
    text = 'out_dir = "out"\n[cameras."Tür 1"]\nurl = 0\nscene = "a.scene"\nzones = "door.toml"\n'
    [door] = load(text.replace("\n", "\r\n"), "utf-8-sig").cameras
    assert (door.url, door.scene, door.folder) == ("0", tmp_path / "a.scene", tmp_path / "out/Tür 1")
    assert list(door.zones.lines) == ["sill"]


@pytest.mark.parametrize("password", ["p@ss/w#rd?", "100%41:x", "12345/abc", "${OTHER}"])
def test_any_password_from_the_environment_arrives_whole_and_is_never_shown(load, monkeypatch, password):
    monkeypatch.setenv("PASSWORD", password)
    monkeypatch.setenv("TOKEN", "aB3dE5gH")
    site = load('[cameras.door]\nurl = "rtsp://me:${PASSWORD}@127.0.0.1:554/${TOKEN}"')
    url = urlsplit(site.cameras[0].url)
    assert (unquote(url.password), url.hostname, url.path) == (password, "127.0.0.1", "/aB3dE5gH")
    assert (
        site.hide_secrets(f"Cannot read {url.geturl()}") == "Cannot read rtsp://me:***@127.0.0.1:554/${TOKEN}"
    )
    assert "aB3dE5gH" not in repr(site)


def test_a_whole_url_from_the_environment_is_hidden_also_once_its_password_is_starred(load, monkeypatch):
    monkeypatch.setenv("URL", "rtsp://me:sesame@127.0.0.1/aB3dE5gH?x=1")
    site = load('[cameras.door]\nurl = "${URL}"')
    assert site.cameras[0].url == "rtsp://me:sesame@127.0.0.1/aB3dE5gH?x=1"
    assert site.hide_secrets("Cannot read rtsp://me:***@127.0.0.1/aB3dE5gH?x=1.") == "Cannot read ${URL}."


@pytest.mark.parametrize(
    ("settings", "tls", "port"),
    [
        ("", False, 1883),
        ("tls = true", True, 8883),
        ("port = 8883", True, 8883),
        ('ca_file = "a"', True, 8883),
        ('ca_file = "a"\ntls = "Off"', False, 1883),
        ('tls = "yes"\nport = " 1884"', True, 1884),
        ("tls = 1\nport = 1884.0", True, 1884),
    ],
)
def test_any_sign_of_tls_turns_it_on(load, monkeypatch, settings, tls, port):
    monkeypatch.setenv("PASSWORD", "p@ss")
    mqtt = load(
        f'{DOOR}[mqtt]\nhost = "127.0.0.1"\nusername = "me"\npassword = "${{PASSWORD}}"\n{settings}'
    ).mqtt
    assert (mqtt.tls, mqtt.port, mqtt.password) == (tls, port, "p@ss")
    assert "p@ss" not in repr(mqtt)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[web]\nhost = "192.0.2.1"', "web.password is needed"),
        ('[web]\npassword = "sesame"', "at least 8 characters"),
        (DOOR + '[buildings.hall]\ndoors = ["sill"]', "buildings.hall.doors must be a list"),
        (DOOR + '[buildings.hall]\ndoors = ["yard/sill"]', "no camera 'yard'"),
        (DOOR + '[buildings.hall]\ndoors = ["door/a"]\nreversed = ["door/a"]', "twice"),
        ('[buildings.hall]\nreset_at = "24:00"', "reset_at must be a time"),
        ('[[cameras]]\nname = "door"', r"\[cameras.NAME\]"),
        ('[cameras."Tür 1"]\nurl = 0\ninterval = nan', 'cameras."Tür 1".interval must be from 0 to 1'),
        ('cameras.door = "rtsp://me:sesame@127.0.0.1"', "cameras.door must be a table"),
        ("hang_seconds = inf\n" + DOOR, "hang_seconds must be"),
        ("workers = 1.5\n" + DOOR, "workers must be a whole number"),
        (DOOR + '[mqtt]\nhost = "127.0.0.1"\ntls = "sesame"', "mqtt.tls must be true or false"),
        (DOOR + '[mqtt]\nhost = "127.0.0.1"\npassword = ["sesame"]', "mqtt.password must be text"),
        ("[cameras.door]", "cameras.door.url is missing"),
        ('[cameras.door]\nulr = "rtsp://me:sesame@127.0.0.1"', "cameras.door.ulr is unknown"),
        (DOOR + "keep_days = 3", "cameras.door.keep_days is unknown"),
        ("keep_days = 0\n" + DOOR, "keep_days must be 1 to"),
        ("keep_days = true\n" + DOOR, "keep_days must be 1 to"),
        ("[cameras.door]\nurl = true", "cameras.door.url must be a URL"),
        ('[cameras.door]\nurl = "monday.mp4"', "passerby batch"),
        ('[cameras.door]\nurl = "rstp://127.0.0.1/sesame"', "must be a webcam"),
        ('[cameras.door]\nurl = "rtsp://me:${NOT_SET}@127.0.0.1"', "NOT_SET, which is not set"),
        ('[cameras.door]\nurl = "rtsp://me:sesame@127.0.0.1', "not valid TOML"),
        (DOOR.replace(".door]", '."../door"]'), "cannot name a camera"),
        (DOOR + DOOR.replace(".door]", ".Door]"), "differ by more than case"),
        (DOOR + 'zones = "absent.toml"', r"absent\.toml"),
        (DOOR + '[mqtt]\nhost = "mqtt://me:sesame@127.0.0.1"', "mqtt.host must be a bare name"),
        (DOOR + '[mqtt]\nhost = "127.0.0.1"\ntopic = "site/#"', "mqtt.topic must be"),
        (DOOR + '[mqtt]\nhost = "127.0.0.1"\npassword = "sesame"', "needs mqtt.username"),
    ],
)
def test_a_mistake_is_named_and_shows_no_password(load, text, complaint):
    with pytest.raises(InputError, match=complaint) as error:
        load(text)
    assert "cameras.toml" in str(error.value)
    assert "sesame" not in str(error.value)
