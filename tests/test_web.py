"""The site's server: who may use it, the API, the metrics, and a year of history."""

import csv
import html
import io
import shutil
import socket
import stat
import tracemalloc
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from broker import Broker, needs_mosquitto, wait_for
from pages import MARKUP
from prometheus_client.parser import text_string_to_metric_families
from pytest import approx
from sites import Watching, announced_link
from years import ZONES_FILE, store_year

from passerby import count
from passerby.formats import database
from passerby.live import site_file
from passerby.live.site import Site
from passerby.live.supervisor import Supervisor
from passerby.live.web.server import create_app

SECRET = "a-secret-of-this-test-alone"
BEARER = {"Authorization": f"Bearer {SECRET}"}
YESTERDAY = date.today() - timedelta(1)


class Unstarted(Supervisor):
    """It is never polled, so it starts no process and connects to no camera. Calls run at once."""

    def call(self, function):
        return function()


def client_of(path):
    client = create_app(Unstarted(site_file.load_or_begin(path)), SECRET).test_client()
    client.get(f"/login/{SECRET}")
    return client


@pytest.fixture
def client(tmp_path, monkeypatch):
    """Signed in to a new site."""
    monkeypatch.chdir(tmp_path)
    Path("results").mkdir()
    return client_of(Path("cameras.toml"))


def add(client, name="door", url="rtsp://127.0.0.1/door", **login):
    return client.post("/api/v1/cameras", json={"name": name, "url": url, **login})


def test_nothing_is_shown_or_changed_without_the_secret(client):
    add(client)
    stranger, before = client.application.test_client(), Path("cameras.toml").read_text()
    for rule in client.application.url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"} if "login" not in rule.endpoint else ():
            answer = stranger.open(rule.rule.replace("<name>", "door"), method=method, json={})
            assert answer.status_code == 401 or answer.location == "/login", rule
    assert stranger.get("/login/wrong").status_code == 403
    assert stranger.get("/metrics", headers={"Authorization": "Bearer é"}).status_code == 401
    assert stranger.get("/metrics", headers=BEARER).status_code == 200
    assert Path("cameras.toml").read_text() == before


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://localhost:3000"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_another_site_cannot_make_the_browser_change_anything(client, headers):
    add(client)
    assert client.delete("/api/v1/cameras/door", headers=headers).status_code == 403
    assert client.delete("/api/v1/cameras/door", headers={"Origin": "http://localhost"}).status_code == 200
    assert "frame-ancestors 'none'" in client.get("/").headers["Content-Security-Policy"]


def test_other_addresses_need_a_password_which_cannot_be_guessed_at_speed(client):
    phone, outside = client.application.test_client(), {"base_url": "http://counter.test"}
    assert phone.get("/metrics", headers=BEARER, **outside).status_code == 403
    assert (
        "password is needed"
        in client.put("/api/v1/settings/access", json={"other_devices": True}).json["error"]
    )
    client.put("/api/v1/settings/access", json={"other_devices": True, "password": "open sesame"})
    assert phone.get("/", **outside).location == "/login"
    assert phone.post("/login", data={"password": "open sesame"}, **outside).location == "/"
    assert (
        phone.get("/settings", **outside).status_code == 200 and "sesame" not in client.get("/settings").text
    )
    client.put("/api/v1/settings/access", json={"other_devices": True, "password": "another one"})
    assert phone.get("/", **outside).location == "/login" and client.get("/").status_code == 200
    answers = [phone.post("/login", data={"password": "wrong"}, **outside).status_code for _ in range(11)]
    assert answers == [403] * 10 + [429]


@pytest.mark.parametrize(
    "url",
    [
        "door.mp4",
        "file:///door.mp4",
        "0",
        "/dev/video0",
        "concat:a|b",
        "http://",
        "rtsp://127.0.0.1/${HOME}",
        "",
    ],
)
def test_only_network_cameras_can_be_added(client, url):
    assert add(client, url=url).status_code == 400
    assert Site.load("cameras.toml").cameras == ()


@pytest.mark.parametrize("name", ["../door", ".secret", "", MARKUP])
def test_a_name_cannot_leave_its_folder(client, name):
    assert "cannot name a camera" in add(client, name).json["error"]


def test_a_cameras_password_reaches_its_file_alone(client, caplog):
    caplog.set_level("INFO")
    answers = [
        add(client, username="me", password="s3cr@t/${X}"),
        add(client, "yard", "rtsp://me:s3cret@127.0.0.1/"),
    ]
    answers += [add(client, url="rtps://me:s3cret@127.0.0.1/")]
    answers += map(
        client.get, ["/", "/cameras/door", "/cameras/yard", "/settings", "/api/v1/site", "/metrics"]
    )
    assert not [text for text in (caplog.text, *(each.text for each in answers)) if "s3cr" in text]
    site = Site.load("cameras.toml")
    assert site.camera("door").url == "rtsp://me:s3cr%40t%2F%24%7BX%7D@127.0.0.1/door"
    assert not site.keep_tracks and stat.S_IMODE(site.path.stat().st_mode) == 0o600


def test_a_password_is_hidden_also_after_a_user_name_with_a_space(client):
    add(client, url="rtsp://front desk:s3cret@127.0.0.1/door")
    site = Site.load("cameras.toml")
    assert site.hide_secrets(site.camera("door").url) == "rtsp://front%20desk:***@127.0.0.1/door"


@pytest.mark.parametrize(
    "layout",
    [
        '[cameras.a] # ours\nurl = 0\nzones = "z.toml"\n[learning]\n[cameras.b]\nurl = 1\nzones = "z.toml"',
        'cameras.a = { url = 0, zones = "z.toml" } # ours\r\ncameras.b = { url = 1, zones = "z.toml" }\r\n',
        '[cameras] # ours\na.url = 0\na.zones = "z.toml"\nb.url = 1\nb.zones = "z.toml"',
    ],
)
def test_the_page_edits_a_file_written_by_hand_and_one_cameras_zones_alone(client, layout):
    Path("cameras.toml").write_text(layout)
    Path("z.toml").write_text(ZONES_FILE)
    client = client_of(Path("cameras.toml"))
    assert (
        "at least 2"
        in client.put("/api/v1/cameras/a/zones", json={"toml": "lines.x.points = []"}).json["error"]
    )
    answers = [
        add(client),
        client.put("/api/v1/cameras/a/zones", json={"toml": "lines.x.points = [[0, 5], [9, 5]]"}),
        client.put("/api/v1/buildings/hall", json={"doors": ["a/x", "door/y"], "capacity": 9}),
        client.put(
            "/api/v1/settings/storage", json={"keep_tracks": True, "keep_days": 3, "learn_again": False}
        ),
        client.delete("/api/v1/cameras/door"),
    ]
    assert [each.json.get("error") for each in answers] == [None] * 5
    site = Site.load("cameras.toml")
    assert {each.name: list(each.zones.lines) for each in site.cameras} == {
        "a": ["x"],
        "b": ["door", "stairs"],
    }
    assert (dict(site.buildings[0].doors), site.keep_days, site.learning.again) == (
        {("a", "x"): "in"},
        3,
        False,
    )
    assert "# ours" in site.path.read_text()


def test_a_brokers_password_stays_only_with_its_broker(client, monkeypatch):
    monkeypatch.setattr("passerby.live.home_assistant.Devices.change", lambda *_: None)
    broker = {"host": "127.0.0.1", "port": 1883, "username": "me", "password": ""}
    for changes, password in ({"password": "sesame"}, "sesame"), ({}, "sesame"), ({"port": 1884}, None):
        client.put("/api/v1/settings/mqtt", json=broker | changes)
        assert Site.load("cameras.toml").mqtt.password == password
    client.put("/api/v1/settings/mqtt", json={"host": ""})
    assert Site.load("cameras.toml").mqtt is None


@needs_mosquitto
def test_a_broker_that_refuses_is_not_written_down(client, tmp_path):
    with Broker(tmp_path, "allow_anonymous false") as broker:
        answer = client.put("/api/v1/settings/mqtt", json={"host": "127.0.0.1", "port": broker.port})
    assert "Check username and password" in answer.json["error"]
    assert Site.load("cameras.toml").mqtt is None and client.get("/api/v1/site").json["problems"] == []


def test_the_building_in_the_api_and_the_metrics(client):
    add(client)
    client.put("/api/v1/buildings/Town hall", json={"doors": [f"door/{MARKUP}"], "capacity": 20})
    assert client.put("/api/v1/buildings/Town hall/people", json={"people": -1}).status_code == 400
    hall = client.put("/api/v1/buildings/Town hall/people", json={"people": 20}).json["buildings"][
        "Town hall"
    ]
    assert [hall[key] for key in ("people", "full", "uncertain", "corrected")] == [20, True, True, True]
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = {each.name: each.value for family in families for each in family.samples}
    assert (samples["passerby_building_people"], samples["passerby_camera_up"]) == (20, 0)
    assert "passerby_camera_people" not in samples
    page = client.get("/").text
    assert "<img src=x" not in page and MARKUP in html.unescape(page)


def test_the_server_steps_aside_for_another_and_moves_when_told(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO")
    Path("cameras.toml").touch()
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr("passerby.live.web.server.USUAL_PORT", port := other.getsockname()[1])
        with Watching():
            first = announced_link(lambda: caplog.text)
            assert first.startswith("http://127.0.0.1:") and f":{port}/" not in first
            Path("cameras.toml").write_text('[web]\npassword = "open sesame"')
            wait_for(lambda: announced_link(lambda: caplog.text) == first.partition("login")[0])


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """Twenty cameras with the same year, which ended yesterday."""
    home = tmp_path_factory.mktemp("year")
    (home / "zones.toml").write_text(ZONES_FILE)
    visitors = store_year(first := home / "results/Door 0", home / "zones.toml", YESTERDAY)
    for number in range(1, 20):
        shutil.copytree(first, home / f"results/Door {number}")
    tables = (f'cameras."Door {n}" = {{ url = {n}, zones = "zones.toml" }}\n' for n in range(20))
    (home / "cameras.toml").write_text("".join(tables))
    dates = f"from={YESTERDAY - timedelta(364)}&to={YESTERDAY}"
    yield SimpleNamespace(
        client=client_of(home / "cameras.toml"), folder=first, visitors=visitors, dates=dates
    )
    shutil.rmtree(home)


def test_a_year_is_small_on_disk_and_in_memory(year):
    assert (year.folder / "counts.sqlite").stat().st_size < 20e6
    tracemalloc.start()
    summary = count(year.folder, every="1d")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert summary["lines"]["door"]["in"] == year.visitors and summary["missing"] == 0
    assert len(summary["intervals"]) == 365 and peak < 30e6
    rough = year.client.get(f"/api/v1/counts?{year.dates}&camera=Door 0").json["cameras"]["Door 0"]
    assert rough["zones"]["desk"]["median_dwell"] == approx(
        summary["zones"]["desk"]["median_dwell"], rel=0.06
    )
    assert rough["zones"]["desk"]["dwell_histogram"] == summary["zones"]["desk"]["dwell_histogram"]


@pytest.mark.parametrize("days", [1, 7, 30, 365])
def test_history_of_twenty_cameras_reads_a_bounded_number_of_rows(year, days, monkeypatch):
    rows, decode = [], database.decode
    monkeypatch.setattr(database, "decode", lambda text: rows.append(None) or decode(text))
    dates = {"first": YESTERDAY - timedelta(days - 1), "last": YESTERDAY}
    page = year.client.get("/history?from={first}&to={last}".format(**dates)).text
    assert len(rows) <= 20 * 365 and "is missing" not in page
    assert f"{40 * count(year.folder, **dates)['lines']['door']['in']:,}" in page


def test_downloads_and_the_api_agree_for_any_dates(year):
    first = YESTERDAY - timedelta(39)
    query = f"from={first}&to={YESTERDAY}&camera={quote('Door 3')}&camera=Door 4"
    wanted = 2 * count(year.folder, first=first)["lines"]["door"]["in"]
    text = year.client.get(f"/history/counts.csv?{query}&every=15min").data.decode("utf-8-sig")
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["name"] == "door"]
    assert sum(int(row["in"]) for row in rows) == wanted and len(rows) == approx(2 * 40 * 96, abs=8)
    cameras = year.client.get(f"/api/v1/counts?{query}&every=1w").json["cameras"].values()
    assert sum(week["lines"]["door"]["in"] for each in cameras for week in each["intervals"]) == wanted
    assert f"{2 * wanted:,}" in year.client.get(f"/history/report.html?{query}").text
    assert year.client.get("/api/v1/counts?to=2001-01&camera=Door 0").json["cameras"] == {"Door 0": None}
    assert "no frames" in year.client.get("/history?to=2001-01").text


@pytest.mark.parametrize(
    ("query", "status", "complaint"),
    [
        ("every=5min", 400, "quarter of an hour"),
        ("from=2001-01&every=15min", 400, "over 40,000 intervals"),
        ("from=yesterday", 400, "not a day"),
        ("camera=cellar", 404, "no camera"),
    ],
)
def test_the_api_says_what_is_wrong_with_a_question(year, query, status, complaint):
    answer = year.client.get(f"/api/v1/counts?{query}")
    assert answer.status_code == status and complaint in answer.json["error"]
