"""H.264 in MP4, as browsers play it, with each frame at its true time."""

from contextlib import suppress
from fractions import Fraction

import av
import cv2

from passerby.files import PartialFile, PathName, writing
from passerby.geometry.boxes import Array
from passerby.video import Video

_TICKS = 1000  # a second. MP4 gives one frame at most 2^31 ticks, and a gap may last days.
_MAX_STEP = 2**31 - 2
_KEY_FRAME_SECONDS = 2
# The next preset takes twice as long, for files that are a seventh smaller.
# A fixed quantiser spares x264 an analysis of every frame, which a still camera has little use for.
# Unless told that the colours are BT.601, players take large pictures for BT.709.
_X264 = {"preset": "ultrafast", "qp": "26", "x264-params": "colormatrix=smpte170m:range=tv"}
_FILE = {"movflags": "faststart"}
# Fragments keep the index out of memory, and leave the partial file playable after a crash.
_LIVE = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}


class Mp4Screen:
    def __init__(self, path: PathName, video: Video) -> None:
        self._output, self._rate = PartialFile(path), video.rate or 25
        options = {**(_LIVE if video.live else _FILE), "video_track_timescale": str(_TICKS)}
        # By name, since moving the index to the front opens the file a second time.
        self._container = av.open(str(self._output.partial), "w", "mp4", container_options=options)
        self._stream = self._container.add_stream(
            "libx264", Fraction(self._rate).limit_denominator(1001) or 1, options=_X264
        )
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = Fraction(1, _TICKS)
        self._stream.codec_context.gop_size = max(round(_KEY_FRAME_SECONDS * self._rate), 1)
        self._stream.codec_context.thread_type = "FRAME"
        self._live, self._tick, self._skipped = video.live, -1, 0

    def wants(self, time: float) -> bool:
        return True

    def show(self, picture: Array, time: float) -> None:
        height, width = picture.shape[:2]
        if width % 2 or height % 2:  # 4:2:0 needs even sides; padding leaves every pixel where it was
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._tick < 0:
            self._stream.codec_context.height, self._stream.codec_context.width = picture.shape[:2]
        step = round(time * _TICKS) - self._skipped - self._tick
        self._skipped += max(step - _MAX_STEP, 0)
        self._tick += min(max(step, 1), _MAX_STEP)
        # One converted picture, which the encoder reads where it lies.
        frame = av.VideoFrame.from_numpy_buffer(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), "yuv420p")
        frame.pts, frame.time_base = self._tick, Fraction(1, _TICKS)
        with writing(self._output.path, av.FFmpegError):
            self._encode(frame)

    def close(self, *, complete: bool) -> None:
        if complete:
            with self._output.closing(), writing(self._output.path, av.FFmpegError):
                try:
                    self._encode(None)
                finally:
                    self._container.close()
        else:
            with suppress(av.FFmpegError):
                self._container.close()
            self._output.abandon(keep=self._live)  # a file's video can be made again

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = max(round(_TICKS / self._rate), 1)  # counts for the last frame only
            self._container.mux(packet)
