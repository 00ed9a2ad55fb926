"""What each of two processes runs. It saves what the test compares in the folder given."""

import sys
from pathlib import Path

import torch
from helpers import PLUS, batch, scene, small_model, toy_config, toy_daps
from mmengine import dist

from mmpops.apis.training import build_runner
from mmpops.cli import main

data, folder = map(Path, sys.argv[1:])
plus = toy_config(data, folder / 'plus', PLUS, domain_order=['night', 'park'])
plus.testing.update(batch_size=3, controls=False)
plus.domains[2].labelled = False
states = {}
for name, cfg in dict(plus=plus, daps=toy_daps(data, folder / 'daps')).items():
    cfg.launcher = 'slurm'
    states[name] = build_runner(cfg).train().state_dict()

model = small_model(1).train()  # the second process has nobody at all
model.loss(*batch(scene(0, identities=() if dist.get_rank() else (0, -1, 2))))['loss_reid']
states['oim'] = model.roi_head.loss_reid.state_dict()
torch.save(states, folder / f'{dist.get_rank()}.pth')

inputs = folder / 'plus/model', data / 'park', folder / 'walk.mp4', '--out', folder / 'index'
sys.exit(main(['index', *map(str, inputs), '--launcher', 'slurm']))
