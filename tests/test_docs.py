import re
import shlex

import cv2
import pytest
from helpers import ROOT, pictures_of, write_video

from mmpops.cli import build_parser, main
from mmpops.commands.run_config import load_config

PAGES = [ROOT / 'README.md', *ROOT.glob('docs/*.md'), *ROOT.glob('configs/*/README.md')]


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
    for command in re.findall(
        r'(?m)^mmpops ([a-z]+ .*)', ''.join(re.findall(r'(?s)```bash(.*?)```', text))
    ):
        assert build_parser().parse_args(shlex.split(command, comments=True)).target


def test_the_python_example_runs(plus_run, toy_data, capsys):
    (example,) = re.findall(r'(?s)```python\n(.*?)```', (ROOT / 'docs/domains.md').read_text())
    exec(
        example.replace('work_dirs/demo/toy_data', str(toy_data)).replace(
            'work_dirs/demo', str(plus_run)
        )
    )
    assert "'mAP'" in capsys.readouterr().out


def test_the_search_commands_and_example_run(model, toy_data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.rename('my_model')
    (tmp_path / 'footage').mkdir()
    scene = cv2.resize(pictures_of(toy_data / 'park')[0], (720, 576))
    write_video(tmp_path / 'footage/gate.mp4', [scene] * 3, times=[0, 80, 90])
    for name, pixels in (
        ('scene.jpg', scene),
        ('crop1.png', scene[:90, :40]),
        ('crop2.png', scene[9:99, :40]),
    ):
        cv2.imwrite(name, pixels)
    text = (ROOT / 'docs/searching.md').read_text()
    for command in re.findall(r'(?m)^mmpops (.*)', text):
        assert main(shlex.split(command)) == 0
    exec(re.findall(r'(?s)```python\n(.*?)```', text)[0])
    assert capsys.readouterr().out.endswith('\n32\n')


def test_the_example_adds_one_domain(tmp_path):
    (example,) = re.findall(r'(?s)```python\n(.*?)```', (ROOT / 'docs/training.md').read_text())
    (tmp_path / 'mine.py').write_text(example)
    names = [domain.name for domain in load_config(tmp_path / 'mine.py').domains]
    assert names == ['campus', 'mall', 'street', 'lobby']
