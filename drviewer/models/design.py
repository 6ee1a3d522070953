"""The part of a recipe that decides a network's shape. A model file keeps it in its card."""

from typing import Literal

import msgspec

from drviewer.models.file import Card
from drviewer.models.geometry import Role

# The first of each is the product's own, and the rest are what the papers compare it with.
ARCHITECTURES: dict[Role, tuple[str, ...]] = {
    "windows": ("DR-ResNet50", "AlexNet", "VGG16", "GoogLeNet", "Inception-v3", "DenseNet-121"),
    "grades": ("E-DenseNet", "E-DenseNet-169", "E-DenseNet-201", "EyeNet", "ResNet50", "Inception-v3", "VGG19"),
    "lesions": ("Lesion mapper",),
    "survey": ("Surveyor",),
}


class Design(msgspec.Struct, frozen=True, kw_only=True):
    role: Role
    architecture: str = ""  # empty for the product's own
    rsk1: bool = True  # DR-ResNet50's reinforced skips
    rsk2: bool = True
    pooling: Literal["max", "average"] = "max"  # over a window
    spread: float = 24  # of the input's levels: 24 in a flattened frame, 58 in ImageNet

    @staticmethod
    def of(card: Card) -> "Design":
        return msgspec.convert(card.recipe, Design)

    @property
    def title(self) -> str:
        return self.architecture or ARCHITECTURES[self.role][0]
