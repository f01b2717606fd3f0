"""The learned detector's network: a small trunk, a box head, and a classifier head for each region."""

import torch
from torch import Tensor, nn

from passerby.detectors.learned import BOX_CHANNELS
from passerby.scene.regions import MAX_REGIONS
from passerby.scene.tiles import TileShape

SHAPE = TileShape(width=48, height=56, person=32)
STEM, FINE, COARSE = 16, 32, 48

# From Y, U and V of tile and background, less 128, to the tile and its difference from the background.
INPUT_MIX = (
    torch.tensor(
        [
            [1.0, 0, 0, 0, 0, 0],
            [0, 3, 0, 0, 0, 0],
            [0, 0, 3, 0, 0, 0],
            [1.5, 0, 0, -1.5, 0, 0],
            [0, 4, 0, 0, -4, 0],
            [0, 0, 4, 0, 0, -4],
        ]
    )
    / 64
)


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class Network(nn.Module):
    """The fine path places a person to a pixel; the coarse one sees all of them."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_block(6, STEM, 2), _block(STEM, FINE, 2), _block(FINE, FINE))
        self.coarse = nn.Sequential(_block(FINE, COARSE, 2), _block(COARSE, COARSE), _block(COARSE, COARSE))
        self.widen = nn.Conv2d(COARSE, FINE * 4, 1)
        self.merge = _block(FINE, FINE)
        self.head = nn.Conv2d(FINE, BOX_CHANNELS + 1, 1)
        self.region_heads = nn.Conv2d(FINE, MAX_REGIONS, 1)
        with torch.no_grad():
            self.head.weight *= 0.3
            self.head.bias[BOX_CHANNELS] = -3  # people are rare, as the first steps need not find out
            self.region_heads.weight.zero_()
            self.region_heads.bias.zero_()

    def forward(self, mixed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Box maps, the shared classifier's logits, and each region's, for tiles mixed by `INPUT_MIX`."""
        fine = self.fine(mixed)
        features = self.merge(fine + nn.functional.pixel_shuffle(self.widen(self.coarse(fine)), 2))
        boxes, shared = self.head(features).split([BOX_CHANNELS, 1], 1)
        # A region's head is a correction to the shared one, and leaves the trunk alone.
        return boxes, shared, shared.detach() + self.region_heads(features.detach())
