import pytest
import torch
from helpers import ARCH, ROOT, batch, scene, small_config, small_model
from torch.testing import assert_close

from mmpops.apis.training import load_config
from mmpops.models import L2P, CodaPrompt, DualPrompt, KMeansRouter, PromptedSwin

SCENES = torch.eye(64)[:2]


def prompter(kind, **options):
    torch.manual_seed(0)
    return kind(backbone=PromptedSwin(ARCH), **options)


@pytest.mark.parametrize(
    ('name', 'trained'),
    [
        ('baselines/ft-seq', {'prompts.prompts'}),
        ('baselines/joint', {'prompts.prompts'}),
        ('baselines/l2p', {'prompts.pool'}),
        ('baselines/dualprompt', {'prompts.general', 'domains.1'}),
        ('baselines/coda-p', {'domains.1'}),
        ('baselines/s-prompts', {'domains.1'}),
        ('pops/pops-attention', {'domains.1'}),
    ],
)
def test_what_a_second_domain_trains(name, trained):
    model = small_model(cfg=small_config(f'{name}_swin-s_cps.py')).train()
    for _ in range(2):  # an empty OIM memory gives no gradient
        model.parse_losses(model.loss(*batch(scene(0), scene(1))))[0].backward()
    learning = {key: weight for key, weight in model.named_parameters() if weight.requires_grad}
    assert {'.'.join(key.split('.')[:2]) for key in learning} == trained
    assert all(weight.grad.any() for weight in learning.values())


@torch.no_grad()
def test_l2p_gives_each_image_its_nearest_entry():
    l2p = prompter(L2P, pool_size=3, top_k=1, length=2)
    l2p.pool.keys.copy_(torch.eye(64)[[1, 5, 0]])
    assert_close(l2p(SCENES, [], -1)[0].prompts, l2p.pool.prompts[0][[2, 0]])
    assert l2p.loss(SCENES, [])['loss_keys'] == 0
    assert l2p.loss(torch.eye(64)[[9]], [])['loss_keys'].item() == pytest.approx(0.1 * 8)


@torch.no_grad()
def test_dualprompt_trains_its_own_experts_and_tests_with_all():
    dual = prompter(DualPrompt, top_k=1, length=2)
    banks = [dual.new_bank(), dual.new_bank()]
    for bank, key in zip(banks, SCENES):
        bank.keys.copy_(key)
    experts = torch.cat([bank.prompts[0] for bank in banks])
    assert_close(dual.train()(SCENES, banks, -1)[4].prompts, experts[[1, 1]])
    tunings = dual.eval()(SCENES, banks, -1)
    assert_close(tunings[4].prompts, experts)
    assert tunings[3].prompts is dual.general[3]


@pytest.mark.parametrize(('own_only', 'expected'), [(False, 0.6 * 10 + 1 * 100), (True, 0.6 * 10)])
@torch.no_grad()
def test_coda_sums_components_by_hand(own_only, expected):
    coda = prompter(CodaPrompt, num_components=1, own_only=own_only)
    banks = [coda.new_bank(), coda.new_bank()]
    assert coda.loss(SCENES, banks[:1])['loss_orthogonality'] < 1e-15
    for bank, key, attention, prompt in zip(banks, SCENES, (SCENES.sum(0), SCENES[1]), (10, 100)):
        for part, value in dict(key=key, attention=attention, prompt=torch.tensor(prompt)).items():
            bank[0][part].copy_(value)
    prompts = coda(torch.tensor([[3.0, 4]]) @ SCENES, banks, 0)[0].prompts
    assert_close(prompts, torch.full((1, 16, 8), expected))


def test_s_prompts_takes_the_nearest_centre_not_the_nearest_mean():
    router = KMeansRouter(channels=1, num_centres=2)
    signatures = [router.new_signature(), router.new_signature()]
    router.fit(torch.tensor([[0.0], [2], [19], [21]]), signatures[0])
    router.fit(torch.tensor([[15.0]]), signatures[1])
    assert router(torch.tensor([[11.0], [19]]), signatures).tolist() == [[-9, -4], [-1, -4]]


@pytest.mark.parametrize(
    ('option', 'parameters'),
    [
        ('model.router.projections=False', 3840 + 2048),
        ('model.router.num_attributes=2', 3840 + 2048),
        ('model.prompts.stages=(0,)', 256 + 4096),
        ('model.prompts.length=4', 960 + 4096),
        ('model.prompts.prefix=True', 3840 + 4096),
    ],
)
def test_ablations_are_overrides(option, parameters):
    cfg = load_config(ROOT / 'configs/pops/pops_swin-s_cps.py', [option])
    small = small_config()
    small.model.update(prompts=cfg.model.prompts, router=cfg.model.router)
    model = small_model(1, small).train()
    model.parse_losses(model.loss(*batch(scene(0))))[0].backward()
    assert sum(p.numel() for p in model.parameters() if p.grad is not None) == parameters


@pytest.mark.parametrize(
    ('name', 'setting'),
    [
        ('pops/pops', 'router.attribute_weight'),
        ('pops/pops', 'router.diversity_weight'),
        ('pops/pops', 'roi_head.loss_reid.loss_weight'),
        ('baselines/l2p', 'prompts.key_weight'),
        ('baselines/coda-p', 'prompts.orthogonality_weight'),
    ],
)
def test_each_weight_scales_one_loss(name, setting):
    def losses(weight):
        cfg = small_config(f'{name}_swin-t_minibench.py', **{f'model.{setting}': weight})
        return {k: v.item() for k, v in small_model(cfg=cfg).loss(*batch(scene(0))).items()}

    once, thrice = losses(1.0), losses(3.0)
    assert [thrice[k] / once[k] for k in once if thrice[k] != once[k]] == [pytest.approx(3)]
