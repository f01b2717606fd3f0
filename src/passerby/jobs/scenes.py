"""Makes scene files, and the pages that show them."""

from pathlib import Path
from typing import Any

from passerby.analytics import Zones
from passerby.files import unused_paths, write_whole
from passerby.jobs import check_paths, log
from passerby.learning import learn
from passerby.scene import Scene
from passerby.video.filenames import VIDEO_SUFFIXES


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
    if (survey := scene.evidence.survey) and survey.doubt:
        log.info("%s", survey)


def write_scene_page(scene: Path, out: Path | None, zones: Path | None) -> Path:
    from passerby.reports.scene import scene_page

    page = out or unused_paths(scene.stem, ".html")[0]
    check_paths([page], [".html"], (scene, zones))
    camera, shapes = Scene.load(scene), Zones.load(zones) if zones else None
    write_whole(page, scene_page(camera, shapes, title=scene.stem, video=_video_beside(scene)))
    return page


def _video_beside(scene: Path) -> str:
    """A scene is named after its footage by default, but does not record where that is."""
    namesakes = (scene.with_suffix(suffix) for suffix in sorted(VIDEO_SUFFIXES))
    return next((str(path) for path in namesakes if path.is_file()), "")
