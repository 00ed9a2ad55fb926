"""Reads an early and a late feature map out of a network of transformers' or of timm's."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from mmpops.inference.networks import hub_files
from mmpops.inference.networks.pixels import Normaliser

_MAP_SIZE, _PATCH_ROWS = (192, 96), 16
_AS_A_BACKBONE = 'stage_names', 'out_features', 'out_indices'


@dataclass
class Layers:
    """A network, and how to read it.

    Attributes:
        size: The height and width of a crop.
        maps: Runs the network, or a copy, on crops (N, 3, H, W), with any prompts. Gives two maps
            (N, h, w, C).
        blocks, width: Of a vision transformer, the blocks that are read, and C.
    """

    network: nn.Module
    normalised: Normaliser
    size: tuple[int, int]
    maps: Callable[[nn.Module, Tensor, Tensor | None], list[Tensor]]
    save: Callable[[Path], None]
    blocks: list[int] | None = None
    width: int = 0


def open_layers(folder: Path, blocks: Sequence[int] | None) -> Layers:
    return (_of_timm if hub_files.is_timm(folder) else _of_transformers)(folder, blocks)


def _of_transformers(folder: Path, blocks: Sequence[int] | None) -> Layers:
    import transformers

    with hub_files.quietly():
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    config = getattr(config, 'vision_config', config)
    normalised = Normaliser.of(hub_files.read_json(folder, hub_files.PREPROCESSOR))
    is_transformer = hasattr(config, 'patch_size') and not hasattr(config, 'depths')
    if is_transformer:
        chosen = _chosen(blocks, config.num_hidden_layers)
        kept = {k: v for k, v in config.to_dict().items() if k not in _AS_A_BACKBONE}
        config = type(config)(**kept | dict(num_hidden_layers=chosen[-1]))  # the rest is not saved
    network = hub_files.load(transformers.AutoModel, folder, config=config)

    def save(target: Path) -> None:
        with hub_files.quietly():
            network.save_pretrained(target)
        hub_files.copy_files(folder, target, hub_files.PREPROCESSOR)

    if is_transformer:
        rows = min(config.image_size // config.patch_size, _PATCH_ROWS)
        size = rows * config.patch_size, rows // 2 * config.patch_size
        maps = partial(_transformer_maps, chosen, config.num_hidden_layers, config.patch_size)
        return Layers(network, normalised, size, maps, save, chosen, config.hidden_size)

    def stage_maps(network: nn.Module, crops: Tensor, _: Tensor | None) -> list[Tensor]:
        outputs = network(crops, output_hidden_states=True)
        return _at_strides(outputs.get('reshaped_hidden_states') or outputs.hidden_states, crops)

    size = (config.image_size,) * 2 if hasattr(config, 'window_size') else _MAP_SIZE
    return Layers(network, normalised, size, stage_maps, save)


def _of_timm(folder: Path, blocks: Sequence[int] | None) -> Layers:
    import timm

    config = hub_files.read_json(folder, hub_files.CONFIG)
    habits, name = config['pretrained_cfg'], config['architecture']
    if not timm.is_model(name) or ':' in name:
        raise ValueError(f'timm has no network {name!r}')
    classes = dict(num_classes=config.get('num_classes', 1000))
    weights = dict(classes, file=str(folder / hub_files.WEIGHTS), custom_load=False)
    network = timm.create_model(name, True, pretrained_cfg_overlay=weights, **classes)
    network.eval().requires_grad_(False)
    height, width = habits['input_size'][1:] if habits.get('fixed_input_size') else _MAP_SIZE
    normalised, names = (
        Normaliser(habits['mean'], habits['std']),
        (hub_files.CONFIG, hub_files.WEIGHTS),
    )

    def save(target: Path) -> None:
        hub_files.copy_files(folder, target, *names)

    if isinstance(network, timm.models.VisionTransformer):
        chosen, patch = _chosen(blocks, len(network.blocks)), network.patch_embed.patch_size[0]
        maps = partial(_transformer_maps, chosen, len(network.blocks), patch)
        size = height, height // patch // 2 * patch
        return Layers(network, normalised, size, maps, save, chosen, network.embed_dim)

    def stage_maps(network: nn.Module, crops: Tensor, _: Tensor | None) -> list[Tensor]:
        read = getattr(network, 'forward_intermediates')  # noqa: B009 (not every network has it)
        return _at_strides(read(crops, intermediates_only=True), crops)

    return Layers(network, normalised, (height, width), stage_maps, save)


def _chosen(blocks: Sequence[int] | None, depth: int) -> list[int]:
    early, late = blocks or (max(1, depth // 4), max(1, 3 * depth // 4))
    if not 1 <= early <= late <= depth:
        raise ValueError(f'the blocks must be two ascending numbers from 1 to {depth}')
    return [early, late]


def _at_strides(maps: Sequence[Tensor], crops: Tensor) -> list[Tensor]:
    """The last maps (N, C, h, w) of strides up to 8 and up to 16, with the channels last."""
    fine = ([m for m in maps if m.ndim == 4 and s * m.shape[2] >= crops.shape[2]] for s in (8, 16))
    if not all(found := list(fine)):
        raise ValueError('has no feature maps that can be read; export its embedding to ONNX')
    return [own[-1].permute(0, 2, 3, 1) for own in found]


class _Done(Exception):
    pass


def _transformer_maps(
    chosen: Sequence[int],
    depth: int,
    patch: int,
    network: nn.Module,
    crops: Tensor,
    prompts: Tensor | None,
) -> list[Tensor]:
    """The crop's columns of patches are spread over a square, whose other patches are dropped.

    So each patch keeps a position that the network knows. With interpolated positions, SigLIP's
    deeper layers fall apart. The blocks after the first chosen one each get a row of ``prompts``
    (blocks, P, C) as further tokens.
    """
    rows, columns = (side // patch for side in crops.shape[2:])
    places = torch.linspace(0, rows - 1, columns, device=crops.device).round().long()
    square = crops.new_zeros(*crops.shape[:3], rows, patch)
    square[:, :, :, places] = crops.unflatten(3, (columns, patch))
    lists = (m for m in network.modules() if isinstance(m, nn.ModuleList | nn.Sequential))
    blocks, maps = next(own for own in lists if len(own) == depth), []

    def drop_patches(_: nn.Module, inputs: tuple) -> tuple:
        extra, patches = inputs[0].tensor_split([-rows * rows], 1)
        kept = patches.unflatten(1, (rows, rows))[:, :, places].flatten(1, 2)
        return torch.cat([extra, kept], 1), *inputs[1:]

    def add_prompts(own: Tensor, replaces: bool, _: nn.Module, inputs: tuple) -> tuple:
        tokens = inputs[0][:, len(own) * replaces :]
        return torch.cat([own.to(tokens).expand(len(tokens), -1, -1), tokens], 1), *inputs[1:]

    def keep_map(_: nn.Module, inputs: tuple, output: Tensor | tuple) -> None:
        tokens = output[0] if isinstance(output, tuple) else output
        maps.append(tokens[:, -rows * columns :].unflatten(1, (rows, columns)))
        if len(maps) == len(chosen):
            raise _Done

    with ExitStack() as hooks, suppress(_Done):
        hooks.enter_context(blocks[0].register_forward_pre_hook(drop_patches))
        for step, own in enumerate([] if prompts is None else prompts):
            hook = partial(add_prompts, own, step > 0)
            hooks.enter_context(blocks[chosen[0] + step].register_forward_pre_hook(hook))
        for number in chosen:
            hooks.enter_context(blocks[number - 1].register_forward_hook(keep_map))
        network(square.flatten(3))
    return maps
