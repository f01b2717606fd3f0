"""How long the site's pages take with years of counts.

python benchmarks/history.py [--cameras 20] [--years 1]

Each camera has the same generated counts, of two lines and a zone. Times are the best of three, without the
network or a browser.
"""

import argparse
import gc
import shutil
import sys
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from years import ZONES_FILE, store_year

from passerby.live.site import Site
from passerby.live.supervisor import Supervisor
from passerby.live.web.server import create_app


def measure(home: Path, cameras: int, years: int) -> None:
    (home / "zones.toml").write_text(ZONES_FILE)
    last = date.today() - timedelta(1)
    store_year(first := home / "results/door-0", home / "zones.toml", last, 365 * years)
    print(f"{(first / 'counts.sqlite').stat().st_size / 1e6 / years:.1f} MB a camera and year")
    for number in range(1, cameras):
        shutil.copytree(first, home / f"results/door-{number}")
    tables = (
        f'cameras.door-{n} = {{ url = "rtsp://127.0.0.1/", zones = "zones.toml" }}\n' for n in range(cameras)
    )
    (home / "cameras.toml").write_text("".join(tables))
    client = create_app(Supervisor(Site.load(home / "cameras.toml")), "secret").test_client()
    client.get("/login/secret")
    ranges = [f"from={last - timedelta(days - 1)}&to={last}" for days in (1, 4, 7, 31, 92, 182, 365)]
    paths = ["/", "/cameras/door-0", "/settings", "/metrics", *(f"/history?{each}" for each in ranges)]
    paths += [f"/history?camera=door-0&from={last - timedelta(days)}" for days in (75, 364)]
    for path in *paths, f"/api/v1/counts?{ranges[-1]}", f"/api/v1/counts?{ranges[-1]}&every=1d":
        assert client.get(path).status_code == 200, path
        print(
            f"{min(repeat(lambda path=path: client.get(path), gc.enable, number=1, repeat=3)):5.2f} s  {path}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cameras", type=int, default=20)
    parser.add_argument("--years", type=int, default=1)
    with TemporaryDirectory() as folder:
        measure(Path(folder), **vars(parser.parse_args()))
