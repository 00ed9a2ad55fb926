"""ResNet for crops of people."""

from torch import Tensor, nn
from torchvision import models

from mmpops.errors import blame
from mmpops.models.backbones.weights import read_weights
from mmpops.models.embedders.embedder import CropBackbone
from mmpops.registry import MODELS

_DEPTHS = {18: models.resnet18, 34: models.resnet34, 50: models.resnet50, 101: models.resnet101}
_POWER = 3


@MODELS.register_module()
class CropResNet(CropBackbone):
    """torchvision's ResNet with a frozen stem, a last stride of 1 and generalised-mean pooling.

    Args:
        depth: 18, 34, 50 or 101.
        init_cfg: ``dict(type='Pretrained', checkpoint=...)`` with a timm hub name, or the path
            or URL of a torchvision or timm file.
    """

    def __init__(self, depth: int = 18, init_cfg: dict | None = None) -> None:
        super().__init__()
        if depth not in _DEPTHS:
            raise ValueError(f'depth must be 18, 34, 50 or 101, not {depth!r}')
        whole = _DEPTHS[depth]()
        self.width, self.init_cfg = whole.fc.in_features, init_cfg
        for name in ('conv1', 'bn1', 'relu', 'maxpool'):
            self.add_module(name, getattr(whole, name).requires_grad_(False))
        for name in ('layer1', 'layer2', 'layer3', 'layer4'):
            self.add_module(name, getattr(whole, name))
        for module in whole.layer4.modules():
            if isinstance(module, nn.Conv2d):
                module.stride = (1, 1)

    def init_weights(self) -> None:
        if self.init_cfg:
            with blame(f'the weights {self.init_cfg["checkpoint"]} do not fit this ResNet'):
                found = read_weights(self.init_cfg['checkpoint'])
                self.load_state_dict({k: v for k, v in found.items() if not k.startswith('fc.')})

    def forward(self, x: Tensor) -> Tensor:
        for part in self.children():
            x = part(x)
        return x.float().clamp(min=1e-6).pow(_POWER).mean((2, 3)).pow(1 / _POWER)
