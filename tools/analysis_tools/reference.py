"""PoPS as the paper writes it, from stock mmdet parts: the tests' oracle and the speed baseline.

It computes in fp32, puts the prompts in front of every window, and routes with a second pass at
full size. It shares no code with the package.
"""

import copy
import re
from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import FasterRCNN, SingleRoIExtractor
from mmdet.models.backbones.swin import SwinTransformer, WindowMSA
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox2roi
from mmengine import ConfigDict, DefaultScope
from torch import Tensor, nn
from torch.nn import functional as F


@MODELS.register_module()
class ReferenceNorm(nn.LayerNorm):
    _abbr_ = 'ln'

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


@MODELS.register_module()
class ReferencePyramid(nn.Module):
    def __init__(self, width: int, out: int) -> None:
        super().__init__()

        def up(channels: int) -> nn.Module:
            return nn.ConvTranspose2d(channels, channels // 2, 2, 2)

        def branch(channels: int, *start: nn.Module) -> nn.Module:
            first = nn.Conv2d(channels, out, 1, bias=False), ReferenceNorm(out, 1e-6)
            second = nn.Conv2d(out, out, 3, padding=1, bias=False), ReferenceNorm(out, 1e-6)
            return nn.Sequential(*start, *first, *second)

        half = width // 2
        finest = branch(half // 2, up(width), ReferenceNorm(half, 1e-6), nn.GELU(), up(half))
        coarsest = branch(width, nn.MaxPool2d(2))
        self.branches = nn.ModuleList([finest, branch(half, up(width)), branch(width), coarsest])

    def forward(self, x: Tensor) -> list[Tensor]:
        levels = [branch(x) for branch in self.branches]
        return [*levels, F.max_pool2d(levels[-1], 1, 2)]


class PromptedAttention(WindowMSA):
    """Eq. 2: attention over the prompts and a window's tokens. The prompts' outputs are dropped."""

    relative_position_index: Tensor
    prompts: Tensor | None = None  # (B, L, C), normalised

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        if self.prompts is None:
            return super().forward(x, mask)
        images, length, _ = self.prompts.shape
        x = torch.cat([self.prompts.repeat_interleave(len(x) // images, 0), x], 1)
        q, k, v = self.qkv(x).unflatten(2, (3, self.num_heads, -1)).permute(2, 0, 3, 1, 4)
        bias = self.relative_position_bias_table[self.relative_position_index].permute(2, 0, 1)
        logits = (q * self.scale) @ k.mT + F.pad(bias, (length, 0, length, 0))
        if mask is not None:
            mask = F.pad(mask, (length, 0, length, 0))[:, None]
            logits = (logits.unflatten(0, (images, -1)) + mask).flatten(0, 1)
        return self.proj((logits.softmax(-1) @ v).transpose(1, 2).flatten(2))[:, length:]


def attribute_scores(q: Tensor, w: Tensor, k: Tensor) -> Tensor:
    """Eq. 3. Scenes (B, C) and attributes (..., C) give (B, ...)."""
    return F.cosine_similarity(q.view(len(q), *[1] * (w.dim() - 1), -1) * w, k, dim=-1)


def attribute_losses(q: Tensor, w: Tensor, k: Tensor) -> dict[str, Tensor]:
    """Eq. 4 to 6, for one domain's attributes (blocks, N, C)."""
    pairs = [(m, n) for m in range(w.shape[1]) for n in range(w.shape[1]) if m != n]
    overlaps = [F.cosine_similarity(x[:, m], x[:, n]) ** 2 for x in (w, k) for m, n in pairs]
    return dict(
        loss_attribute=0.1 * (1 - attribute_scores(q, w, k)).sum() / len(q),
        loss_diversity=0.1 * torch.stack(overlaps).sum(),
    )


class ReferenceOIM(nn.Module):
    table: Tensor
    queue: Tensor

    def __init__(self, identities: int, queue_size: int, channels: int) -> None:
        super().__init__()
        self.register_buffer('table', torch.zeros(identities, channels))
        self.register_buffer('queue', torch.zeros(queue_size, channels))
        self.oldest = 0

    def forward(self, embeddings: Tensor, identities: Tensor) -> Tensor:
        known = identities >= 0
        logits = 30 * embeddings[known] @ torch.cat([self.table, self.queue]).T
        log_p = -F.cross_entropy(logits, identities[known], reduction='none')
        for x, identity in zip(embeddings.detach(), identities.tolist()):
            if identity >= 0:
                self.table[identity] = F.normalize(0.5 * self.table[identity] + 0.5 * x, dim=0)
            else:
                self.queue[self.oldest] = x
                self.oldest = (self.oldest + 1) % len(self.queue)
        return -((1 - log_p.exp()) ** 2 * log_p).sum() / max(len(log_p), 1)


class ReferencePoPS(FasterRCNN):
    """A literal copy of a ``PoPS`` with the paper's architecture, learning its newest domain.

    Args:
        model: Supplies the weights.
        config: Its config.
    """

    def __init__(self, model: Any, config: Any) -> None:
        stock, swin = ConfigDict(copy.deepcopy(config)), model.backbone
        stock.rpn_head.type, stock.roi_head.type = 'RPNHead', 'StandardRoIHead'
        stock.roi_head.bbox_roi_extractor.type = 'SingleRoIExtractor'
        stock.roi_head.bbox_head.norm_cfg.type = 'ReferenceNorm'
        for key in ('reid_head', 'loss_reid', 'jitter_copies'):
            del stock.roi_head[key]
        depths = [swin.stage_of_block.count(stage) for stage in range(4)]
        heads = [swin.blocks[swin.stage_of_block.index(stage)].heads for stage in range(4)]
        shape = dict(embed_dims=swin.channels[0], depths=depths, num_heads=heads)
        preprocessor = dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375])
        with DefaultScope.overwrite_default_scope('mmdet'):
            super().__init__(
                dict(type=SwinTransformer, out_indices=(2, 3), **shape),
                neck=dict(
                    type=ReferencePyramid, width=swin.channels[2], out=stock.neck.out_channels
                ),
                data_preprocessor=dict(
                    type='DetDataPreprocessor', bgr_to_rgb=True, pad_size_divisor=32, **preprocessor
                ),
                **{key: stock[key] for key in ('rpn_head', 'roi_head', 'train_cfg', 'test_cfg')},
            )
        self.load_state_dict(mmdet_weights(model.state_dict(), depths), strict=False)
        self.requires_grad_(False)
        for module in self.modules():
            if type(module) is WindowMSA:
                module.__class__ = PromptedAttention

        self.pool = SingleRoIExtractor(
            dict(type='RoIAlign', output_size=14), swin.channels[2], [16]
        )
        self.banks = copy.deepcopy(nn.ModuleList(domain.bank for domain in model.domains))
        self.attributes = copy.deepcopy(nn.ModuleList(domain.signature for domain in model.domains))
        oim = model.roi_head.loss_reid
        self.oim = ReferenceOIM(
            oim.num_identities, len(oim.memory) - oim.num_identities, oim.channels
        )
        self.to(model.device).eval()

    def run_stage(self, stage: int, x: Tensor, shape: Any, domains: Sequence[int] | None) -> Tensor:
        first = sum(len(earlier.blocks) for earlier in self.backbone.stages[:stage])
        for index, block in enumerate(self.backbone.stages[stage].blocks, first):
            prompts = domains and torch.stack([self.banks[d][index] for d in domains])  # type: ignore
            block.attn.w_msa.prompts = None if prompts is None else block.norm1(prompts)
            x = block(x, shape)
        return x

    def trunk(self, batch: Tensor, domains: Sequence[int] | None) -> Tensor:
        """Raw F3, (B, C, H/16, W/16)."""
        x, shape = self.backbone.patch_embed(batch)
        for stage in range(2):
            x = self.run_stage(stage, x, shape, domains)
            x, shape = self.backbone.stages[stage].downsample(x, shape)
        return self.run_stage(2, x, shape, domains).mT.unflatten(2, shape)

    def last_stage(self, maps: Tensor, domains: Sequence[int] | None) -> Tensor:
        x, shape = self.backbone.stages[2].downsample(maps.flatten(2).mT, maps.shape[2:])
        return self.backbone.norm3(self.run_stage(3, x, shape, domains)).mean(1)

    @torch.no_grad()
    def describe(self, batch: Tensor) -> Tensor:
        return self.last_stage(self.trunk(batch, None), None)

    def pyramid(self, f3: Tensor) -> list[Tensor]:
        return self.neck(self.backbone.norm2(f3.permute(0, 2, 3, 1)).permute(0, 3, 1, 2))

    def embed(self, f3: Tensor, boxes: list[Tensor], domains: Sequence[int]) -> Tensor:
        of_box = [domain for domain, own in zip(domains, boxes) for _ in own]
        return F.normalize(self.last_stage(self.pool([f3], bbox2roi(boxes)), of_box))

    def predict(self, batch: Tensor, samples: list, rescale: bool = False) -> list:
        q = self.describe(batch)
        scores = [attribute_scores(q, a['projections'], a['prototypes']) for a in self.attributes]  # type: ignore
        domains = torch.stack(scores).mean((2, 3)).argmax(0).tolist()  # Eq. 7 and 8
        f3 = self.trunk(batch, domains)
        levels = self.pyramid(f3)
        found = self.roi_head.predict(levels, self.rpn_head.predict(levels, samples), samples)
        embeddings = self.embed(f3, [people.bboxes for people in found], domains)
        for people, own in zip(found, embeddings.split([len(people) for people in found])):
            people.embeddings = own
        return self.add_pred_to_datasample(samples, found)

    def loss(self, batch: Tensor, samples: list) -> dict[str, Tensor]:
        domains = [-1] * len(batch)
        newest: Any = self.attributes[-1]
        losses = attribute_losses(self.describe(batch), newest['projections'], newest['prototypes'])
        f3 = self.trunk(batch, domains)
        levels = self.pyramid(f3)
        rpn, proposals = self.rpn_head.loss_and_predict(
            levels,
            samples,
            self.train_cfg['rpn_proposal'],  # type: ignore[index]
        )
        losses |= rpn | self.roi_head.loss(levels, proposals, samples)
        boxes = [jitter(sample.gt_instances.bboxes, *sample.img_shape) for sample in samples]
        identities = torch.cat([sample.gt_instances.person_ids.repeat(5) for sample in samples])
        return dict(losses, loss_reid=self.oim(self.embed(f3, boxes, domains), identities))


def jitter(boxes: Tensor, height: int, width: int) -> Tensor:
    low, high = boxes.repeat(4, 1).chunk(2, 1)
    centre = (low + high) / 2 + (high - low) * torch.empty_like(low).uniform_(-0.1, 0.1)
    size = (high - low) * torch.empty_like(low).uniform_(0.8, 1.2)
    moved = torch.cat([centre - size / 2, centre + size / 2], 1)
    return torch.cat([boxes, moved.clamp(min=0).minimum(boxes.new_tensor([width, height] * 2))])


def mmdet_weights(state: dict[str, Tensor], depths: Sequence[int]) -> dict[str, Tensor]:
    """The weights of a ``PoPS`` under the names, and in the order, of mmdet's Swin."""
    blocks = [f'stages.{s}.blocks.{b}' for s, depth in enumerate(depths) for b in range(depth)]
    parts = dict(
        fc1='ffn.layers.0.0', fc2='ffn.layers.1', qkv='attn.w_msa.qkv', proj='attn.w_msa.proj'
    )
    parts['position_bias'] = 'attn.w_msa.relative_position_bias_table'
    renamed = {}
    for key, value in state.items():
        if match := re.fullmatch(r'backbone\.blocks\.(\d+)\.(\w+)(.*)', key):
            key = f'backbone.{blocks[int(match[1])]}.{parts.get(match[2], match[2])}{match[3]}'
        elif match := re.fullmatch(r'backbone\.downsample\.([123])(.*)', key):
            key = f'backbone.stages.{int(match[1]) - 1}.downsample{match[2]}'
            value = value.unflatten(-1, (2, 2, -1)).transpose(-1, -3).flatten(-3)
        renamed[key.replace('downsample.0', 'patch_embed').replace('norms.', 'norm')] = value
    return renamed
