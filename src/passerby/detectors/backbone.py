"""Makes a teacher's ResNet cheaper to run. It is most of DETR's work."""

from itertools import pairwise
from typing import Any

import skimage.data
import torch
from torch import Tensor, nn

from passerby.detectors.quantisation import QuantisedGraph
from passerby.detectors.runtime import open_session


def fold_frozen_norms(model: nn.Module) -> None:
    """Merges each frozen batch norm of a ResNet into the convolution before it, which saves a pass."""
    for parent in list(model.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and "FrozenBatchNorm" in type(norm).__name__:
                conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                    conv.weight, conv.bias, norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
                )
                setattr(parent, name, nn.Identity())


def quantise_backbone(model: Any, processor: Any) -> None:
    """Runs DETR's usual ResNets in 8-bit integers, which halves its time. Other models stay as they are."""
    backbone = model.config.backbone_config if model.config.model_type == "detr" else None
    dilated = getattr(backbone, "output_stride", None) not in (None, 32)
    if getattr(backbone, "backbone", None) in ("resnet50", "resnet101") and not dilated:
        # One fixed photograph of a person, so that a tile's answer never depends on what was seen before.
        sample = processor(images=skimage.data.astronaut()[::2, ::2], do_resize=False, return_tensors="pt")
        model.model.backbone.model = _QuantisedResNet(model.model.backbone.model, sample["pixel_values"])


class _QuantisedResNet(nn.Module):
    """Stands in for a timm ResNet whose batch norms are folded, where only the last feature map is read.

    Args:
        sample: A picture as the network takes it, from which the activations' ranges are measured.
    """

    def __init__(self, resnet: Any, sample: Tensor) -> None:
        super().__init__()
        graph = QuantisedGraph()

        def convolve(source: str, conv: Any, rectified: bool = True) -> str:
            return graph.convolve(source, conv.weight, conv.bias, conv.stride[0], rectified)

        with torch.inference_mode():
            features = graph.float_input("picture", [1, 3, "height", "width"], sample)
            features = graph.max_pool(convolve(features, resnet.conv1))
            for block in *resnet.layer1, *resnet.layer2, *resnet.layer3, *resnet.layer4:
                shortcut = convolve(features, block.downsample[0], False) if block.downsample else features
                residual = convolve(
                    convolve(convolve(features, block.conv1), block.conv2), block.conv3, False
                )
                features = graph.add(shortcut, residual, rectified=True)
        self._session = open_session(graph.model(features, [1, "channels", "rows", "columns"]))

    def forward(self, picture: Tensor) -> list[Tensor]:
        return [torch.from_numpy(self._session.run(None, {"picture": picture.contiguous().numpy()})[0])]
