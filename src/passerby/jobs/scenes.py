"""Makes scene files, and the pages that show them."""

from pathlib import Path
from typing import Any

from passerby.analytics import Zones
from passerby.files import unused_paths, write_whole
from passerby.jobs import check_paths, log
from passerby.learning import learn
from passerby.scene import Scene


def learn_to_file(sources: list[str], out: Path, **options: Any) -> None:
    """`options` are those of `learn`."""
    check_paths([out], [".scene"], [*sources, *(options.get("labels") or []), options.get("dpm_model")])
    scene = learn(sources, **options)
    scene.save(out)
    if scene.evidence.verdict == "learn again":
        log.warning("Saved the scene as %s, but do not trust its counts. %s", out, scene.evidence)
        return
    log.info("Saved the scene as %s. For this camera, pass it to --scene from now on.", out)
    if advice := str(scene.evidence):
        log.info("%s", advice)


def write_scene_page(scene: Path, out: Path | None, zones: Path | None) -> Path:
    from passerby.reports.scene import scene_page

    page = out or unused_paths(scene.stem, ".html")[0]
    check_paths([page], [".html"], (scene, zones))
    write_whole(page, scene_page(Scene.load(scene), Zones.load(zones) if zones else None, title=scene.stem))
    return page
