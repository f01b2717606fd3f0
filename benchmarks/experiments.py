"""Repeats the experiments of both papers, and writes their tables and plots into docs/experiments.md.

    python benchmarks/experiments.py FOLDER --scene FILE.scene

FOLDER holds learn/*.mp4, test/NAME.mp4 with test/NAME.gt.txt, and may hold cvml/*.xml and ignore.json.
"""

import argparse
import re
import time
from pathlib import Path

import cv2
from papers import chesnais, van_beeck
from papers.camera import Camera
from papers.report import Report

import passerby

DOCS = Path(__file__).resolve().parents[1] / "docs"
DPM_MODEL = Path("/usr/share/doc/opencv-doc/examples/dpm/data/inriaperson.xml")
EXPERIMENTS = {
    "calibration": van_beeck.calibration,
    "stages": van_beeck.stages,
    "heights": van_beeck.heights,
    "exhaustive": van_beeck.exhaustive,
    "contextual": chesnais.contextual,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--scene", type=Path, help="learned from FOLDER/learn by default settings; else it is now"
    )
    parser.add_argument("--dpm-model", type=Path, default=DPM_MODEL)
    parser.add_argument(
        "--samples", type=int, default=124, help="how many test frames to use without tracking"
    )
    parser.add_argument("--only", choices=EXPERIMENTS, action="append", help="may repeat")
    parser.add_argument("--out", type=Path, default=DOCS, help="the folder for the page and its plots")
    options = parser.parse_args()

    footage = sorted(options.folder.glob("learn/*.mp4"))
    scene = passerby.Scene.load(options.scene) if options.scene else passerby.learn(footage)
    cv2.setNumThreads(1)
    camera = Camera(options.folder, footage, scene, options.dpm_model, options.samples)
    report = Report(options.out / "images")
    report.table("data", *camera.summary())
    for name in options.only or EXPERIMENTS:
        started = time.process_time()
        EXPERIMENTS[name](camera, report)
        print(f"{name} took {time.process_time() - started:.0f} s of CPU\n")

    page = (DOCS / "experiments.md").read_text(encoding="utf-8")
    for name, table in report.tables.items():
        before, _, after = re.split(f"<!-- /?{name} -->", page)
        page = f"{before}<!-- {name} -->\n{table}\n<!-- /{name} -->{after}"
    (options.out / "experiments.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
