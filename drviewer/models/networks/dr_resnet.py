"""DR-ResNet50, the red-lesion patch classifier."""

from torch import Tensor, nn
from torch.nn import functional

from drviewer.models.config import ModelConfig
from drviewer.models.geometry import CELL, PATCH_CELLS
from drviewer.models.networks.base import Network, imagenet_backbone

_SKIPS = {13: 7, 16: 11}  # target block: source block


class PatchClassifier(Network):
    """Features at each cell, pooling over a patch, and two outputs.

    Given more than one patch, it scores the patch at every cell in one pass, so that
    overlapping patches share their convolutions.
    """

    head: nn.Conv2d

    def features(self, pixels: Tensor) -> Tensor:
        raise NotImplementedError

    def classify(self, features: Tensor) -> Tensor:
        pool = functional.max_pool2d if self.config.pooling == "max" else functional.avg_pool2d
        return self.head(pool(features, PATCH_CELLS, stride=1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's two logits, and each cell's class maps, from which Grad-CAM follows."""
        features = self.features(pixels)
        return self.classify(features), functional.conv2d(features, self.head.weight)


class DRResNet50(PatchClassifier):
    """ResNet50 with two reinforced skips."""

    integer_range = 99.98  # it has rare huge activations, and ranges that held them would round the rest away

    def __init__(self, config: ModelConfig, pretrained: bool) -> None:
        super().__init__(config, imagenet_backbone(f"resnet50.{config.resnet_weights}", pretrained))
        wanted = (("13", config.rsk1, 512), ("16", config.rsk2, 1024))
        self.skips = nn.ModuleDict({block: _reinforced_skip(width, 2 * width) for block, on, width in wanted if on})
        self.head = nn.Conv2d(2048, 2, 1)

    def blocks(self) -> list[nn.Module]:
        net = self.backbone
        stem = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool)
        return [stem, *net.layer1, *net.layer2, *net.layer3, *net.layer4]

    def features(self, pixels: Tensor) -> Tensor:
        # ResNet centres cell i on pixel 32 i. Starting half a cell in centres it on its own square of a frame.
        start = 0 if self.config.patches_alone else CELL // 2
        x = self.standardise(pixels[:, start:, start:])
        sources: dict[int, Tensor] = {}
        for number, block in enumerate(self.blocks()):
            skipped = str(number) in self.skips
            x = _with_skip(block, x, self.skips[str(number)](sources[_SKIPS[number]])) if skipped else block(x)
            if number in _SKIPS.values():
                sources[number] = x
        return x


def _reinforced_skip(inputs: int, outputs: int) -> nn.Sequential:
    norm = nn.BatchNorm2d(outputs)
    nn.init.zeros_(norm.weight)  # training starts from the ImageNet network's own function
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride=2, bias=False), norm)


def _with_skip(block: nn.Module, x: Tensor, skip: Tensor) -> Tensor:
    branch = x
    for name in ("conv1", "bn1", "act1", "conv2", "bn2", "act2", "conv3", "bn3"):
        branch = block.get_submodule(name)(branch)
    return functional.relu(branch + x + skip)
