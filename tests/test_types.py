import subprocess
import sys

import pytest
from helpers import ROOT

HEADER = """\
import torch
from mmpops.engine.loop import StageLoop
from mmpops.engine.runner import ContinualRunner
from mmpops.models import DAPS, ContinualDetector, GaussianRouter, PoPS

def use(
    model: ContinualDetector, pops: PoPS, daps: DAPS, runner: ContinualRunner, loop: StageLoop
) -> None:
    model.learn_domain('park', (640, 480), 10, 5)
    runner.detector.eval().route(torch.zeros(1, 8))
"""
MISTAKES = {
    'print(model.domain_nmes)': 'attr-defined',
    'model.self_tought = True': 'assignment',
    'print(model.domains[0].signatur)': 'attr-defined',
    'print(pops.backbone.chanels)': 'attr-defined',
    'print(daps.roi_head.loss_reid.chanels)': 'attr-defined',
    'print(runner.detecter)': 'attr-defined',
    'print(runner.detector.rooter)': 'attr-defined',
    "model.learn_domain('park', 640, 10, 5)": 'arg-type',
    "daps.learn_domain('park', (640, 480), 10, 5, labeled=False)": 'call-arg',
    'pops.prompts(None, [], domain=None)': 'arg-type',
    'GaussianRouter(channels=8)(torch.zeros(1, 8), [model.domains[0].bank])': 'list-item',
    'print(loop.runner.detecter)': 'attr-defined',
    'runner.prepare(1)': 'arg-type',
    'runner.call_hook(1)': 'arg-type',
}


@pytest.mark.integration
def test_mypy_finds_mistakes_on_the_detector_and_the_runner(tmp_path):
    program = tmp_path / 'mistakes.py'
    program.write_text(HEADER + ''.join(f'    {line}\n' for line in MISTAKES))
    command = [sys.executable, '-m', 'mypy', '--no-color-output', program]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    lines = [line.strip() for line in program.read_text().splitlines()]
    errors = [line for line in output.splitlines() if ': error: ' in line]
    found = {lines[int(error.split(':')[1]) - 1]: error.rpartition('[')[2][:-1] for error in errors}
    assert found == MISTAKES, output
