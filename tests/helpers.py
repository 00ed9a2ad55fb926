"""A model small enough for tests, and inputs for it."""

import json
import os
import signal
import sqlite3
import struct
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import pytest
import torch
from mmengine import Config
from mmengine.structures import InstanceData

from mmpops.apis.training import load_config
from mmpops.cli import main
from mmpops.datasets import read_split
from mmpops.engine.loop import StageLoop
from mmpops.media.images import read_image
from mmpops.registry import MODELS

ROOT = Path(__file__).parent.parent
PLUS = 'pops_plus/pops-plus_swin-t_minibench.py'
BOX = '--box', 20, 10, 50, 90
ARCH = dict(embed_dims=8, depths=(2, 2, 2, 2), num_heads=(1, 2, 4, 8))

# The paper's architecture, narrow and with random weights.
SMALL = {
    'model.precision': 'fp32',
    'model.backbone.arch': dict(ARCH, _delete_=True),
    'model.backbone.init_cfg': None,
    'model.neck.in_channels': 32,
    'model.neck.out_channels': 8,
    'model.rpn_head.in_channels': 8,
    'model.rpn_head.feat_channels': 8,
    'model.roi_head.bbox_roi_extractor.out_channels': 8,
    'model.roi_head.bbox_head.in_channels': 8,
    'model.roi_head.bbox_head.conv_out_channels': 8,
    'model.roi_head.bbox_head.fc_out_channels': 16,
    'model.roi_head.loss_reid.channels': 64,
    'model.train_cfg.rpn_proposal.nms_pre': 50,
    'model.train_cfg.rcnn.sampler.num': 16,
    'model.test_cfg.rpn.nms_pre': 50,
    'model.test_cfg.rpn.max_per_img': 20,
    'model.test_cfg.rcnn.score_thr': 0.0,
    'model.test_cfg.rcnn.max_per_img': 6,
}


def small_config(name='pops/pops_swin-s_cps.py', **overrides):
    cfg = load_config(ROOT / 'configs' / name)
    cfg.merge_from_dict(SMALL)
    if 'metric' in cfg.model:
        cfg.model.metric.update(channels=64, out_channels=16)
    cfg.model.labeller = dict(type='mmpops.FootageLabeller', confident_score=0.0, sure_score=0.0)
    cfg.merge_from_dict(overrides)
    return cfg


def small_seqnet(name='seqnet/seqnet_r18_minibench-mall.py', **overrides):
    """A ResNet config, narrow and with random weights."""
    cfg = load_config(ROOT / 'configs' / name)
    model, resnet = cfg.model, dict(depth=18, base_channels=8, init_cfg=None)
    model.precision, head = 'fp32', model.roi_head
    model.backbone.update(resnet)
    model.rpn_head.update(in_channels=32, feat_channels=8)
    head.last_stage.update(resnet)
    head.bbox_head.in_channels, head.reid_head.in_channels = 64, (32, 64)
    head.reid_head.out_channels = head.loss_reid.channels = 16
    model.train_cfg.rpn_proposal.nms_pre = model.test_cfg.rpn.nms_pre = 50
    model.train_cfg.rcnn.sampler.num = 16
    model.test_cfg.rcnn.update(score_thr=0.0, max_per_img=6)
    if 'alignment' in model:
        model.alignment.update(channels=(32, 64, 16), num_rois=4, hidden=8)
        model.labeller.update(confident_score=0.0)
    cfg.merge_from_dict(overrides)
    return cfg


def toy_daps(data_root, work_dir, **overrides):
    """From park to night, in two epochs of four steps."""
    cfg = small_seqnet('daps/daps_r18_minibench-mall.py', pretrain=None, log_level='WARNING')
    cfg.update(data_root=str(data_root), work_dir=str(work_dir))
    cfg.domains = [dict(name='night', data='night', source='park', steps=8, test_scale=(224, 112))]
    cfg.merge_from_dict(overrides)
    return cfg


def write_video(path, pictures, times=None, codec='libx264', muxer=None, matrix=None, **options):
    """BGR pictures as a video, by default at 10 frames a second.

    ``matrix`` is the a, b, c and d with which a phone asks a player to turn or mirror them.
    """
    table_first = dict(movflags='faststart') if path.suffix in ('.mp4', '.mov') else {}
    with av.open(str(path), 'w', muxer, container_options=table_first) as file:
        stream = file.add_stream(codec, 10, options={k: str(v) for k, v in options.items()})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = 'bgr0' if codec == 'ffv1' else 'yuv420p'
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        for number, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(pixels, 'bgr24')
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[number]), Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    if matrix:
        content, (a, b, c, d) = bytearray(path.read_bytes()), (n << 16 for n in matrix)
        struct.pack_into('>5i', content, content.index(b'tkhd') + 44, a, b, 0, c, d)
        path.write_bytes(content)
    return path


def pictures_of(data, part='test'):
    return [read_image(scene.path) for scene in read_split(data, part).scenes]


def small_model(domains=2, cfg=None, **overrides):
    """Learning its last domain. Every weight is random, so that none can hide a fault."""
    torch.manual_seed(0)
    model = MODELS.build((cfg or small_config(**overrides)).model)
    randomize(model)
    for number in range(domains):
        model.learn_domain(f'd{number}', (128 + 32 * number, 96), 4, 3)
    return model


def randomize(module):
    with torch.no_grad():
        for weight in module.parameters():
            weight.add_(torch.randn_like(weight) * (0.2 if weight.dim() == 1 else 0.02))
    return module


def scene(seed, height=96, width=128, identities=(0, -1, 2), **meta):
    """A uint8 image with a colour of its own, and its sample."""
    from mmdet.structures import DetDataSample

    generator = torch.Generator().manual_seed(seed)
    tint = torch.rand(3, 1, 1, generator=generator)
    image = (torch.rand(3, height, width, generator=generator) * tint * 255).to(torch.uint8)
    corner = torch.rand(len(identities), 2, generator=generator) * 30
    size = torch.rand(len(identities), 2, generator=generator) * 25 + 20
    sample = DetDataSample(metainfo=dict(img_shape=(height, width), **meta))
    sample.gt_instances = InstanceData(
        bboxes=torch.cat([corner, corner + size], 1),
        labels=torch.zeros(len(identities), dtype=torch.long),
        person_ids=torch.tensor(identities, dtype=torch.long),
    )
    return image, sample


def batch(*scenes):
    return [list(part) for part in zip(*scenes)]


def toy_config(data_root, work_dir, name='pops/pops_swin-t_demo.py', **overrides):
    """A config's model, made small, with a few steps on each toy domain."""
    cfg = small_config(name)
    demo = load_config(ROOT / 'configs/pops/pops_swin-t_demo.py')
    cfg.domains, cfg.domain_order, cfg.pretrain = demo.domains, None, demo.pretrain
    cfg.model.scene_encoder.thumbnail = 64
    cfg.domain_defaults.test_scale = demo.domain_defaults.test_scale
    settings = {'pretrain.steps': 3, 'domain_defaults.steps': 4, 'domain_defaults.batch_size': 2}
    settings |= {'domain_defaults.queue_size': 3, 'log_level': 'WARNING'}
    cfg.merge_from_dict(dict(settings, data_root=str(data_root), work_dir=str(work_dir)))
    cfg.merge_from_dict(overrides)
    return cfg


def save_config(cfg, path):
    """As JSON, which MMEngine reads too."""
    path.write_text(json.dumps(Config.to_dict(cfg)))
    return str(path)


def model_files(work_dir):
    folder = Path(work_dir) / 'model'
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob('*.safetensors')}


def contents(index):
    """The rows of an index, or of its store, in the order of path and frame."""
    with closing(sqlite3.connect(index.folder / 'index.sqlite')) as database:
        query = """SELECT path, frame, time, bank, boxes, embeddings FROM places JOIN pictures
            USING (source) JOIN people ON picture = pictures.id ORDER BY path, frame"""
        return database.execute(query).fetchall()


def run(capsys, *arguments):
    """A command's exit status, output and error output."""
    return main(list(map(str, arguments))), *capsys.readouterr()


def run_or_die(arguments, writes_to_survive):
    """In a process of its own. It may kill itself with a file written but not yet in place."""
    replace = Path.replace

    def counted(*paths):
        nonlocal writes_to_survive
        if (writes_to_survive := writes_to_survive - 1) == -1:
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(*paths)

    Path.replace = counted
    os._exit(main(list(map(str, arguments))))


def stop_at(monkeypatch, step):
    run_iter = StageLoop.run_iter

    def stopping(loop, batch):
        if loop.iter == step:
            monkeypatch.setattr(StageLoop, 'run_iter', run_iter)
            raise KeyboardInterrupt
        run_iter(loop, batch)

    monkeypatch.setattr(StageLoop, 'run_iter', stopping)
    return pytest.raises(KeyboardInterrupt)
