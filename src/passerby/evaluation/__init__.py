"""How well tracks agree with labels."""

from passerby.evaluation.areas import read_areas
from passerby.evaluation.clip import compare
from passerby.evaluation.evaluation import Evaluation, evaluate, evaluate_files
from passerby.evaluation.metrics import Score, measure
from passerby.formats.label_files import read_labels
from passerby.formats.labels import Labels

__all__ = [
    "Evaluation",
    "Labels",
    "Score",
    "compare",
    "evaluate",
    "evaluate_files",
    "measure",
    "read_areas",
    "read_labels",
]
