"""The architectures. Each takes bytes (batch × height × width × RGB) and returns a tuple of maps."""

from drviewer.models.geometry import Role
from drviewer.models.networks.base import Network
from drviewer.models.networks.dr_resnet import DRResNet50
from drviewer.models.networks.e_densenet import EDenseNet
from drviewer.models.networks.lesion_mapper import LesionMapper
from drviewer.models.networks.surveyor import Surveyor

NETWORKS: dict[Role, type[Network]] = {
    "windows": DRResNet50,
    "grades": EDenseNet,
    "lesions": LesionMapper,
    "survey": Surveyor,
}

__all__ = ["NETWORKS", "DRResNet50", "EDenseNet", "LesionMapper", "Network", "Surveyor"]
