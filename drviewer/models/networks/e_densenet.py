"""E-DenseNet, the grade model."""

from torch import Tensor, nn

from drviewer.models.geometry import GRADE_COUNT
from drviewer.models.networks.base import Network, convolution


class EDenseNet(Network):
    """DenseNet-BC-121, EyeNet's three convolutions, global average pooling and five outputs."""

    title = "E-DenseNet"
    imagenet_weights = "densenet121.ra_in1k"

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__(pretrained)
        # An even kernel shifts a map by half a cell. These paddings keep it centred, one cell wider.
        self.eyenet = nn.Sequential(convolution(1024, 32, 4, 2), convolution(32, 32, 4, 1), convolution(32, 32, 4, 2))
        self.dropout = nn.Dropout2d(0.5)
        self.head = nn.Conv2d(32, GRADE_COUNT, 1)

    def blocks(self) -> list[nn.Module]:
        net = self.backbone.features
        stem = nn.Sequential(net.conv0, net.norm0)
        return [stem, net.denseblock1, nn.Sequential(net.transition1, net.denseblock2)]

    def features(self, pixels: Tensor) -> Tensor:
        return self.eyenet(self.backbone.forward_features(self.standardise(pixels)))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The five logits, and each cell's class maps, from which Grad-CAM follows."""
        class_maps = self.head(self.dropout(self.features(pixels)))
        return class_maps.mean(dim=(2, 3)), class_maps - self.head.bias[:, None, None]  # type: ignore[index]
