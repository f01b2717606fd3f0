"""Labels and imperfect results to score, as MOTChallenge rows."""

import numpy as np


def crowd(seed, people=12, frames=80):
    """Walkers who cross often; their results have noise, gaps, changes of id, doubles and false alarms."""
    rng = np.random.default_rng(seed)
    truth, found = [], []
    for person in range(1, people + 1):
        first, last = np.sort(rng.integers(1, frames + 1, 2))
        start, step, size = rng.uniform(0, 120, 2), rng.normal(0, 1.5, 2), rng.uniform((20, 50), (35, 90))
        track = 100 * person
        for frame in range(first, last + 1):
            box = np.concatenate([start + step * (frame - first), size])
            truth.append([frame, person, *box, 1])
            track += rng.random() < 0.05
            for identity, chance in ((track, 0.8), (100 * person + 99, 0.2)):
                if rng.random() < chance:
                    found.append([frame, identity, *(box + rng.normal(0, 3, 4)), rng.random()])
    found += [[rng.integers(1, frames + 9), stray, *rng.uniform(10, 150, 4), 0.3] for stray in range(1, 20)]
    return np.round(truth, 2), np.round(found, 2)


def still(identity, frames, left=10, top=10, width=20, height=50, score=1):
    return [[frame, identity, left, top, width, height, score] for frame in frames]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(f"{value:g}" for value in row) + ",-1,-1,-1\n" for row in rows))
    return path
