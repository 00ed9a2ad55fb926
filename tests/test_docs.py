import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import cv2
import pytest
from helpers import PLUS, ROOT, pictures_of, toy_config, write_video
from ready_networks import write_detector, write_embedder

from mmpops.apis import recipe
from mmpops.apis.training import load_config
from mmpops.cli import build_parser, main
from mmpops.two_step import making

PAGES = [ROOT / 'README.md', *ROOT.glob('docs/*.md'), *ROOT.glob('configs/*/README.md')]


def commands_in(text):
    blocks = ''.join(re.findall(r'(?s)```bash(.*?)```', text))
    return [shlex.split(line, comments=True) for line in re.findall(r'(?m)^mmpops (.*)', blocks)]


@pytest.mark.parametrize('page', PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text('utf-8')
    for path, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', text):
        target = (page.parent / path if path else page).read_text('utf-8')
        headings = {
            re.sub(r'[^\w -]', '', h).lower().replace(' ', '-')
            for h in re.findall(r'(?m)^#+ (.*)', target)
        }
        assert not anchor or anchor in headings, (path, anchor)
    for command in commands_in(text):
        assert build_parser().parse_args(command).command


@pytest.fixture
def desk(small_learning, plus_run, toy_data, tmp_path, monkeypatch):
    """A working folder with the files that the manual speaks of."""
    monkeypatch.setattr(recipe, 'STEPS', (2, 2))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(plus_run / 'model', 'work_dirs/demo/model')
    for name in ('data/car_park', 'work_dirs/demo/toy_data/park'):
        shutil.copytree(toy_data / 'park', name)
    write_video(tmp_path / 'lobby.mp4', pictures_of(toy_data / 'night') * 2)
    scene = cv2.resize(pictures_of(toy_data / 'park')[0], (720, 576))
    for folder in ('footage', 'photos'):
        (tmp_path / folder).mkdir()
    write_video(tmp_path / 'footage/gate.mp4', [scene] * 3, times=[0, 80, 90])
    for name in ('scene.jpg', 'photos/1.jpg'):
        cv2.imwrite(name, scene)
    for top, name in enumerate(('person.jpg', 'crop1.png', 'crop2.png')):
        cv2.imwrite(name, scene[top : top + 90, :40])
    return tmp_path


@pytest.mark.integration
@pytest.mark.parametrize('page', ['README.md', 'docs/domains.md', 'docs/evaluation.md'])
def test_the_commands_run(desk, page, monkeypatch):
    if page != 'README.md':  # the default detector sees few drawn people, too few to learn from
        files = dict(detector=write_detector('yolo.onnx'), embedder=write_embedder('reid.onnx'))
        monkeypatch.setattr(making, 'new', partial(making.new, **files))
    for command in commands_in((ROOT / page).read_text('utf-8')):
        if command[0] == 'learn' and Path('my_model').exists() and not Path('other_model').exists():
            shutil.copytree('my_model', 'other_model')  # the manual's cp
        assert main(command) == 0, command


@pytest.mark.integration
def test_the_python_examples_run(desk, toy_data, capsys):
    cfg = toy_config(toy_data, 'unused', PLUS, domain_order='park')
    Path('my_config.py').write_text(cfg.pretty_text)
    for example in re.findall(r'(?s)```python\n(.*?)```', (ROOT / 'docs/python.md').read_text()):
        exec(example)
    assert capsys.readouterr().out.count("{'mAP'") == 3


def test_the_search_commands_and_example_run(desk, capsys):
    shutil.copytree('work_dirs/demo/model', 'my_model')
    text = (ROOT / 'docs/searching.md').read_text()
    for command in commands_in(text):
        assert main(command) == 0
    exec(re.findall(r'(?s)```python\n(.*?)```', text)[0])
    assert capsys.readouterr().out.endswith('\n32\n')


def test_the_example_adds_one_domain(tmp_path):
    (example,) = re.findall(r'(?s)```python\n(.*?)```', (ROOT / 'docs/training.md').read_text())
    (tmp_path / 'mine.py').write_text(example)
    names = [domain.name for domain in load_config(tmp_path / 'mine.py').domains]
    assert names == ['campus', 'mall', 'street', 'lobby']
