"""The detector of [VB] 3.5: a cascaded deformable part model, run at one scale.

The model and its features are those of Felzenszwalb, Girshick, McAllester and Ramanan, PAMI 2010; the cascade
is that of Felzenszwalb, Girshick and McAllester, CVPR 2010.
"""

from passerby.detectors.dpm.detector import DpmDetector

__all__ = ["DpmDetector"]
