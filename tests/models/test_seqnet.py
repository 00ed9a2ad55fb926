import copy

import pytest
import torch
import torchvision
from helpers import ARCH, ROOT, batch, randomize, scene, small_seqnet
from torch.nn import functional as F
from torch.testing import assert_close

from mmpops.apis.training import load_config
from mmpops.errors import InputError
from mmpops.models import PromptedSwin, ResNetStages, SwinLastStage
from mmpops.registry import MODELS

DAPS = 'daps/daps_r18_minibench-mall.py'


def seqnet(cfg=None, labelled=True, **overrides):
    torch.manual_seed(0)
    model = randomize(MODELS.build((cfg or small_seqnet(**overrides)).model))
    model.learn_domain('one', (128, 96), 4, 3, labelled)
    return model


def test_the_stages_are_torchvisions_resnet(tmp_path):
    whole = randomize(torchvision.models.resnet50()).eval()
    torch.save(whole.state_dict(), tmp_path / 'r50.pth')
    weights = dict(type='Pretrained', checkpoint=str(tmp_path / 'r50.pth'))
    early, last = (ResNetStages(50, stages, init_cfg=weights) for stages in ((0, 1, 2), (3,)))
    for part in (early, last):
        part.eval().init_weights()
    x = torch.randn(1, 3, 64, 64)
    assert_close(last(*early(x))[0], torch.nn.Sequential(*list(whole.children())[:-2])(x))
    frozen = [name for name, weight in early.named_parameters() if not weight.requires_grad]
    assert frozen == ['conv1.weight', 'bn1.weight', 'bn1.bias']
    with pytest.raises(InputError, match='do not fit this ResNet'):
        ResNetStages(18, init_cfg=weights).init_weights()


def test_checkpointing_changes_no_gradient_and_no_statistic():
    plain, x = randomize(ResNetStages(18, (0, 1), 8)), torch.randn(2, 3, 32, 32)
    saving, states = copy.deepcopy(plain), []
    saving.with_cp = True
    for stages in (plain, saving):
        stages(x)[0].square().sum().backward()
        states.append([*stages.buffers(), *(w.grad for w in stages.layer1.parameters())])
    assert_close(*states, atol=0, rtol=0)


def test_the_last_swin_stage_is_that_of_the_whole():
    whole, last = randomize(PromptedSwin(ARCH, (3,))), SwinLastStage(arch=ARCH)
    assert not last.swin.load_state_dict(whole.state_dict(), strict=False).missing_keys
    x = torch.randn(1, 3, 64, 96)
    assert_close(last(whole.run(x, range(3))[2]), whole(x))


def test_the_swin_variant_trains_its_backbone():
    cfg = load_config(ROOT / 'configs/baselines/seqnet-seq_swin-t_minibench.py')
    small = small_seqnet()
    small.model.backbone = dict(cfg.model.backbone, arch=ARCH, init_cfg=None)
    small.model.roi_head.last_stage = dict(cfg.model.roi_head.last_stage, arch=ARCH, init_cfg=None)
    model = seqnet(small)
    model.parse_losses(model.loss(*batch(scene(0))))[0].backward()
    for swin in (model.backbone, model.roi_head.stages[1].swin):
        assert any(w.grad is not None and w.grad.any() for w in swin.blocks.parameters())


def test_the_length_of_the_vector_is_the_logit():
    head = seqnet().roi_head.reid_head.eval()
    before, after = torch.randn(5, 32), torch.randn(5, 64)
    scores, _, embeddings = head(before, after)
    vectors = torch.cat([head.projections[0](before), head.projections[1](after)], 1)
    logits, labels = (
        head.length_to_logit(vectors.norm(dim=1)[:, None])[:, 0],
        torch.tensor([0, 1, 1, 0, 1]),
    )
    assert_close(embeddings, F.normalize(vectors))
    assert_close(
        head.loss_cls(scores, labels), F.binary_cross_entropy_with_logits(logits, 1.0 - labels)
    )


def test_predictions_equal_the_literal_two_heads():
    model = seqnet().eval()
    head, (image, sample) = model.roi_head, scene(0)
    sample.query_boxes = sample.gt_instances.bboxes
    with torch.no_grad():
        found = model.predict([image], [sample])[0].pred_instances
        maps = model.backbone(model.data_preprocessor.stack([image], torch.float32))

        def pool(boxes):
            return torchvision.ops.roi_align(maps[0], [boxes], (8, 4), 1 / 16, 2, aligned=True)

        def second(boxes):
            return head.reid_head(
                pool(boxes).amax((2, 3)), head.stages[1](pool(boxes))[0].amax((2, 3))
            )

        boxes = model.rpn_head.predict(maps, [sample])[0].bboxes
        logits, deltas = head.bbox_head(head.stages[0](pool(boxes))[0].amax((2, 3)))
        boxes, scores = (
            head.bbox_head.bbox_coder.decode(boxes, deltas, (96, 128)),
            logits.softmax(1)[:, 0],
        )
        kept = torchvision.ops.nms(boxes, scores, 0.4)[:6]
        _, deltas, embeddings = second(boxes[kept])
        boxes, scores = (
            head.reid_head.bbox_coder.decode(boxes[kept], deltas, (96, 128)),
            scores[kept],
        )
        kept = torchvision.ops.nms(boxes, scores, 0.5)
        assert_close(sample.query_embeddings, second(sample.query_boxes)[2])
    expected = boxes[kept], scores[kept], (scores[:, None] * embeddings)[kept]
    assert_close((found.bboxes, found.scores, found.embeddings), expected, atol=1e-3, rtol=1e-4)


def test_a_batch_of_any_size_changes_no_result(monkeypatch):
    model = seqnet().eval()
    monkeypatch.setattr(model.data_preprocessor, 'runs_alone', lambda _: False)  # as on a GPU
    scenes = scene(0), scene(1, 64, 128), scene(2)
    with torch.no_grad():
        together = model.predict(*batch(*copy.deepcopy(scenes)))
        for sample, one in zip(together, scenes):
            alone = model.predict(*batch(one))[0].pred_instances
            assert_close(sample.pred_instances.embeddings, alone.embeddings, atol=1e-4, rtol=0)


def test_a_picture_with_nobody_trains_and_predicts():
    model = seqnet(**{'model.test_cfg.rcnn.score_thr': 1.0})
    losses = model.loss(*batch(scene(0, identities=()), scene(1, identities=(-1,))))
    assert losses['loss_reid'] == 0 and all(loss.isfinite() for loss in losses.values())
    assert model.eval().predict(*batch(scene(0)))[0].pred_instances.embeddings.shape == (0, 16)


def adapting(with_cp=False, **parts):
    cfg = small_seqnet(DAPS, **{'model.parts': parts, 'model.roi_head.last_stage.with_cp': with_cp})
    model = seqnet(cfg, labelled=False)
    model.labeller.reset(torch.randn(9, 16))
    return model


def two_domains(target=(5, 6)):
    return batch(scene(0, in_source=True), scene(1, identities=target, in_source=False))


@pytest.mark.parametrize(
    ('parts', 'target', 'kinds'),
    [
        ({}, (5, 6), 'consistency detection image instance reid'),
        ({}, (), 'consistency image instance reid'),
        (dict(target_detection=False), (5, 6), 'consistency image instance reid'),
        (dict(alignment=False), (5, 6), 'detection reid'),
        (dict(alignment=False), (), 'reid'),
    ],
)
def test_each_part_adds_its_losses_on_the_target(parts, target, kinds):
    losses = adapting(**parts).loss(*two_domains(target))
    assert sorted(k.removeprefix('target.loss_') for k in losses if 'target' in k) == kinds.split()
    assert bool(losses['target.loss_reid']) == bool(target)


@pytest.mark.parametrize(
    ('setting', 'loss'),
    [
        ('target_detection_weight', 'target.loss_detection'),
        ('target_identity_weight', 'target.loss_reid'),
        ('alignment.consistency_weight', 'target.loss_consistency'),
    ],
)
def test_each_weight_scales_its_loss(setting, loss):
    def value(weight):
        model = seqnet(small_seqnet(DAPS, **{f'model.{setting}': weight}), labelled=False)
        model.labeller.reset(torch.randn(9, 16))
        return model.loss(*two_domains())[loss].item()

    assert value(3.0) == pytest.approx(3 * value(1.0)) != 0


def test_clustering_and_hard_cases_have_switches():
    assert list(adapting().labeller.rounds(9, 4)) == [0, 4, 8]
    assert not adapting(clustering=False).labeller.rounds(9, 4)
    assert adapting(hard_cases=False).labeller.hard_score is None
    with pytest.raises(ValueError, match='parts has no dam'):
        adapting(dam=False)


@pytest.mark.parametrize('with_cp', [False, True])
def test_each_domain_trains_only_its_own_batch_norms(with_cp):
    model = adapting(with_cp)
    stages = dict(source=model.source_stage, target=model.roi_head.stages[1])
    assert stages['source'].layer4[0].conv1.weight is stages['target'].layer4[0].conv1.weight
    for name in stages:
        model.zero_grad()
        sum(v for k, v in model.loss(*two_domains()).items() if k.startswith(name)).backward()
        assert [k for k, s in stages.items() if s.layer4[0].bn1.weight.grad is not None] == [name]
