import subprocess
import sys
from contextlib import nullcontext

import pytest
import torch
from mmengine import Config
from mmengine.logging import MessageHub
from torch.testing import assert_close
from torchvision.ops import roi_align

from mmpops import __version__
from mmpops.compat import allowing_log_history


@pytest.mark.parametrize(
    ('base', 'model'),
    [
        ('mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py', 'FasterRCNN'),
        ('mmpops::pops/pops_swin-s_cps.py', 'mmpops.PoPS'),
    ],
)
def test_configs_inherit_from_packages(tmp_path, base, model):
    (tmp_path / 'mine.py').write_text(f'_base_ = {base!r}')
    assert Config.fromfile(tmp_path / 'mine.py').model.type == model


def test_a_config_and_its_base_may_be_saved_on_windows(tmp_path):
    (tmp_path / 'base.json').write_text('{"name": "Köln"}', 'utf-8-sig')
    (tmp_path / 'mine.py').write_text(
        "_base_ = 'base.json'\n\nseed = 3\n", 'utf-8-sig', newline='\r\n'
    )
    assert Config.fromfile(tmp_path / 'mine.py').to_dict() == dict(name='Köln', seed=3)


def test_a_checkout_beside_a_script_does_not_shadow_the_package(tmp_path):
    (tmp_path / 'mmpops').mkdir()
    command = [sys.executable, '-m', 'mmpops', '--version']
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == f'{__version__}\n'


def test_operators_work_without_a_compiler():
    from mmcv.ops import RoIAlign, nms

    boxes = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 9], [20, 20, 30, 30]])
    assert nms(boxes, torch.tensor([0.5, 0.9, 0.7]), 0.5)[1].tolist() == [1, 2]
    ramp = torch.arange(16.0).view(1, 1, 4, 4)
    assert RoIAlign(1)(ramp, torch.tensor([[0.0, 0, 0, 2, 2]])).item() == 2.5


def test_the_stand_in_operators():
    from mmcv import _ext
    from mmcv.ops import sigmoid_focal_loss, soft_nms
    from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss

    if hasattr(_ext, '__file__'):
        pytest.skip('mmcv is compiled')
    logits, labels = torch.randn(4, 2), torch.tensor([0, 1, 2, 2])
    expected = py_sigmoid_focal_loss(logits, torch.eye(3)[labels, :2], reduction='none')
    assert_close(sigmoid_focal_loss(logits, labels, 2.0, 0.25, None, 'none'), expected)
    with pytest.raises(NotImplementedError, match='softnms needs a compiled mmcv'):
        soft_nms(torch.ones(1, 4), torch.ones(1))


def test_mmengine_checkpoints_load_safely(tmp_path):
    from mmengine.runner.checkpoint import _load_checkpoint

    hub = MessageHub('history')
    hub.update_scalar('loss', 3)
    torch.save(hub.state_dict(), tmp_path / 'good.pth')
    loaded = _load_checkpoint(str(tmp_path / 'good.pth'))
    assert loaded['log_scalars']['loss'].mean() == 3
    torch.save(dict(code=Config), tmp_path / 'code.pth')
    for context, name in ((allowing_log_history(), 'code.pth'), (nullcontext(), 'good.pth')):
        with context, pytest.raises(Exception, match='Weights only load failed'):
            torch.load(tmp_path / name, weights_only=True)


def test_roi_align_reads_channels_last_maps():
    from mmcv.ops import RoIAlign

    maps, rois = torch.randn(1, 3, 8, 9), torch.tensor([[0.0, 1, 2, 7, 6]])
    pooled = RoIAlign(2)(maps.contiguous(memory_format=torch.channels_last), rois)
    assert torch.allclose(pooled, roi_align(maps, rois, 2, aligned=True), atol=1e-5)
