"""Self-contained HTML pages: the report, and the view of a scene with its zone editor."""

from passerby.outputs.pages.report import Report
from passerby.outputs.pages.scene import scene_page

__all__ = ["Report", "scene_page"]
