"""What tracking gains by treating the parts of a view differently.

python benchmarks/regions.py VIDEO LABELS SCENE
"""

import argparse
from dataclasses import replace
from itertools import islice

import numpy as np

import passerby
from passerby.detectors.learned import HEAT_CHANNELS, LearnedDetector
from passerby.evaluation import Labels, compare, measure, read_labels
from passerby.tracking import follow
from passerby.video import Video

STARTS = 4  # first frames; one swap of ids moves a single run by several points


class WholeView(passerby.Scene):
    def regions_at(self, boxes):
        return np.full(len(boxes), HEAT_CHANNELS - 1)


def figures(video, truth, scene, group_zoom):
    LearnedDetector.group_zoom = group_zoom
    runs = []
    for start in range(STARTS):
        people = follow(islice(Video(video, threads=False), start, None), passerby.Tracker(scene))
        runs.append(measure(compare(truth, Labels.from_people(list(people)))).figures())
    return ", ".join(f"{np.mean([run[name] for run in runs]):.1f}" for name in ("HOTA", "recall"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("video", "labels", "scene"):
        parser.add_argument(name)
    options = parser.parse_args()
    scene, truth = passerby.Scene.load(options.scene), read_labels(options.labels)
    thresholds = (float(np.median(scene.regions.thresholds)),) * len(scene.regions.thresholds)
    uniform = WholeView(**vars(replace(scene, regions=replace(scene.regions, thresholds=thresholds))))
    variants = (uniform, 1.0), (scene, 1.0), (scene, LearnedDetector.group_zoom)
    print("| HOTA, recall | Own classifiers | All alike | Classifier, threshold by region | And tile scale |")
    cells = [figures(options.video, truth, *variant) for variant in variants]
    print(f"| {options.video} | {sum(scene.regions.specialised)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
