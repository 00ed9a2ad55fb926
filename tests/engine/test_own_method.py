"""The example of a method of one's own in docs/modules.md, in new processes."""

import os
import re
import subprocess
import sys

import pytest
from helpers import PLUS, ROOT, save_config, toy_config

pytestmark = pytest.mark.integration


def test_it_trains_and_opens_by_a_flag_or_an_entry_point(plus_run, toy_data, tmp_path):
    def mmpops(*arguments):
        path = os.pathsep.join([str(tmp_path), os.environ.get('PYTHONPATH', '')])
        command, env = (
            [sys.executable, '-m', 'mmpops', *arguments],
            dict(os.environ, PYTHONPATH=path),
        )
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    text = (ROOT / 'docs/modules.md').read_text()
    (tmp_path / 'my_method.py').write_text(
        re.search(r'(?s)```python\n(# my_method.*?)```', text)[1]
    )
    cfg = toy_config(toy_data, 'run', PLUS, domain_order='park', load_from=str(plus_run / 'model'))
    cfg.model.prompts, cfg.testing.controls = dict(type='mmpops.SmallPrompts', length=2), False
    config, data = save_config(cfg, tmp_path / 'config.json'), toy_data / 'night'
    assert mmpops('train', config, '--import', 'my_method').returncode == 0

    assert "SmallPrompts', which is not registered" in mmpops('eval', 'run/model', data).stderr
    assert 'mAP' in mmpops('eval', 'run/model', data, '--import', 'my_method').stdout
    (installed := tmp_path / 'my_method-1.dist-info').mkdir()
    (installed / 'METADATA').write_text('Name: my_method\nVersion: 1\n')
    (installed / 'entry_points.txt').write_text('[mmpops.modules]\nmine = my_method\n')
    assert 'Added night' in mmpops('learn', 'run/model', data, '--name=night', '--steps=1').stdout
    assert '16 pictures' in mmpops('index', 'run/model', data, '--out', 'index').stdout
