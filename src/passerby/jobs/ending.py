"""What the preview says when a run is over."""

from passerby.pipeline import Pipeline
from passerby.reports.rendering import span


def last_words(pipeline: Pipeline, complete: bool) -> list[str]:
    """A heading, and then the totals line by line."""
    if not complete:
        return ["Tracking has stopped", "See the terminal for why."]
    summary = pipeline.counter.summary()
    missing = summary["missing"]
    return [
        "Stopped early" if pipeline.cut_short else "Done",
        *(f"{name}: {line['in']:,} in, {line['out']:,} out" for name, line in summary["lines"].items()),
        *(f"{name}: {_counted(zone['visits'], 'visit')}" for name, zone in summary["zones"].items()),
        f"{_counted(summary['view']['visits'], 'track')} in {span(summary['seconds'])} of video",
        *([f"{span(missing)} of video is missing"] if missing else []),
    ]


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
