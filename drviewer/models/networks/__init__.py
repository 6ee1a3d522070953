"""The architectures. Each takes bytes (batch × height × width × RGB) and returns a tuple of maps."""

from drviewer.models.design import Design
from drviewer.models.networks.base import Network
from drviewer.models.networks.baselines import EyeNet, PlainGrader, PlainWindowClassifier
from drviewer.models.networks.dr_resnet import DRResNet50
from drviewer.models.networks.e_densenet import EDenseNet
from drviewer.models.networks.lesion_mapper import LesionMapper
from drviewer.models.networks.surveyor import Surveyor

__all__ = ["Network", "build_network"]


def build_network(design: Design, pretrained: bool = False) -> Network:
    match design.role, design.title:
        case "windows", "DR-ResNet50":
            return DRResNet50(design, pretrained)
        case "windows", _:
            return PlainWindowClassifier(design, pretrained)
        case "grades", "EyeNet":
            return EyeNet(design, pretrained)
        case "grades", title:
            return (EDenseNet if title.startswith("E-DenseNet") else PlainGrader)(design, pretrained)
        case role, _:
            return (LesionMapper if role == "lesions" else Surveyor)(design, pretrained)
