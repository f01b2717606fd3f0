"""Frames with true times, from files, image folders, streams and webcams."""

from passerby.video.clock import parse_start
from passerby.video.excerpts import excerpts
from passerby.video.frame import Frame
from passerby.video.losses import Loss
from passerby.video.names import Source, hide_passwords, is_live
from passerby.video.video import Video

__all__ = ["Frame", "Loss", "Source", "Video", "excerpts", "hide_passwords", "is_live", "parse_start"]
