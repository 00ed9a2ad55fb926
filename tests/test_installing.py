import os
import shutil
import site
import subprocess
import sys
import venv

import pytest
from helpers import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize('origin', ['wheel', 'git'])
def test_an_install_outside_the_checkout_trains_and_searches(tmp_path, origin):
    def run(*command):
        command = list(map(str, command))
        return subprocess.check_output(
            command, cwd=tmp_path, text=True, env=dict(os.environ, PYTHONPATH='')
        )

    # A new environment that borrows this one's libraries, but not its mmpops.
    venv.create(tmp_path / 'env', with_pip=True)
    python, mmpops = tmp_path / 'env/bin/python', tmp_path / 'env/bin/mmpops'
    packages = next(tmp_path.glob('env/lib/*/site-packages'))
    source = f'git+{ROOT.as_uri()}'
    if origin == 'wheel':
        run('git', 'clone', ROOT, 'clone')
        run(sys.executable, '-m', 'pip', 'wheel', '--no-deps', './clone')
        shutil.rmtree(tmp_path / 'clone')
        source = next(tmp_path.glob('*.whl'))
    run(python, '-m', 'pip', 'install', '--no-deps', source)
    (packages / 'libraries.pth').write_text('\n'.join(site.getsitepackages()))

    found = run(python, '-c', 'import mmpops; print(mmpops.__file__)')
    assert found.startswith(str(packages)) and not list(packages.glob('*mmpops*.pth'))
    short = (
        'pretrain.steps=1',
        'domain_defaults.steps=1',
        'domain_order=park',
        'testing.controls=False',
    )
    run(
        mmpops,
        'demo',
        '--cfg-options',
        *short,
        'model.test_cfg.rcnn.score_thr=0.0',
        'model.test_cfg.rpn.max_per_img=3',
    )
    (tmp_path / 'mine.py').write_text("_base_ = 'mmpops::pops/pops_swin-t_demo.py'")
    data = 'work_dirs/demo/toy_data'
    run(mmpops, 'train', 'mine.py', '--cfg-options', *short, f'data_root={data}')
    assert (tmp_path / 'work_dirs/mine/model/prompts/park.safetensors').exists()
    picture = next(tmp_path.glob(f'{data}/park/images/*'))
    run(mmpops, 'index', 'work_dirs/demo/model', picture, '--out', 'index')
    assert picture.name in run(
        mmpops, 'search', 'index', picture, '--box', 9, 9, 40, 90, '--html', 'page.html'
    )
    assert 'data:image/jpeg' in (tmp_path / 'page.html').read_text()
