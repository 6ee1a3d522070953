"""The part of a recipe that decides a network's shape. A model file keeps it in its card."""

from typing import Literal

import msgspec

from drviewer.models.file import Card
from drviewer.models.geometry import Role

ARCHITECTURES: dict[Role, str] = {
    "windows": "DR-ResNet50",
    "grades": "E-DenseNet",
    "lesions": "Lesion mapper",
    "survey": "Surveyor",
}


class ModelConfig(msgspec.Struct, frozen=True, kw_only=True):
    role: Role
    architecture: str = ""  # empty for the product's own
    rsk1: bool = True  # DR-ResNet50's reinforced skips
    rsk2: bool = True
    resnet_weights: Literal["a1_in1k", "tv_in1k"] = "a1_in1k"  # timm's; the second are nearer to the paper's
    pooling: Literal["max", "average"] = "max"  # over a patch
    patches_alone: bool = False  # it sees each patch by itself, so it can be spared those without a candidate
    input_std: float = 24  # of the input's levels: 24 in a flattened frame, 58 in ImageNet

    @staticmethod
    def of(card: Card) -> "ModelConfig":
        return msgspec.convert(card.recipe, ModelConfig)

    @property
    def title(self) -> str:
        return self.architecture or ARCHITECTURES[self.role]

    @property
    def is_baseline(self) -> bool:
        """The application runs a baseline's graph, but only the trainer can build it in torch."""
        return self.title != ARCHITECTURES[self.role]
