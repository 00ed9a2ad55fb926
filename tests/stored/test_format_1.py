"""What commit 563c26b stored opens whole.

``format_1.zip`` holds a work directory of ``toy_config`` with PoPS+ on park and night, an index of
three files that lay in ``/stored/footage``, and the answers that this commit gave.
"""

import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest
from helpers import BOX, PLUS, model_files, run, toy_config

from mmpops.apis.training import build_runner
from mmpops.engine.model_folder import ModelFolder
from mmpops.errors import InputError
from mmpops.search import PersonIndex
from mmpops.search.store import Store


@pytest.fixture
def stored(tmp_path):
    """As if it had been written here."""
    shutil.unpack_archive(Path(__file__).with_name('format_1.zip'), tmp_path)
    for file in (tmp_path / 'footage').iterdir():
        os.utime(file, (1e9, 1e9))
    with closing(sqlite3.connect(tmp_path / 'index/index.sqlite')) as database, database:
        for column in ('path', 'listed'):
            moved = f"CAST(replace({column}, '/stored', ?) AS BLOB)"
            database.execute(f'UPDATE sources SET {column} = {moved}', [str(tmp_path)])
    return tmp_path


def answers(stored, name):
    text = (stored / 'answers.json').read_text().replace('/stored', str(stored))
    return json.loads(text)[name]


@pytest.mark.parametrize('writable', [True, False])
def test_the_model_and_index_give_the_same_answers(stored, monkeypatch, writable):
    before = (stored / 'index/index.sqlite').read_bytes()
    if not writable:
        monkeypatch.setattr('mmpops.search.database.os.access', lambda *_: False)
    index = PersonIndex(stored / 'index', stored / 'model')
    added = dict(state='present', copies=[], notes=[])
    assert index.store.summary() == [own | added for own in answers(stored, 'sources')]
    found = index.search(stored / 'footage/gate.png', BOX[1:], top=8, threshold=0.55)
    for match, expected in zip(found, answers(stored, 'matches'), strict=True):
        expected.update(state='present', similarity=pytest.approx(expected['similarity'], abs=2e-3))
        assert match.to_json() == expected | dict(probability=ANY, verdict=ANY)
    if writable:
        assert stat.S_IMODE((stored / 'index').stat().st_mode) == 0o700
        assert {stat.S_IMODE(f.stat().st_mode) for f in (stored / 'index').iterdir()} == {0o600}
    else:
        with pytest.raises(InputError, match='readonly'):
            index.forget(stored / 'footage')
        assert (stored / 'index/index.sqlite').read_bytes() == before


def test_indexing_again_mends_only_the_video_that_was_read_in_part(stored):
    index = PersonIndex(stored / 'index', stored / 'model')
    summary = index.add(stored / 'footage')
    assert (summary.unchanged, summary.files, summary.replaced) == (2, 1, [])
    assert [own['pictures'] for own in index.store.summary()] == [1, 4, 2]


def test_footage_that_moved_before_the_upgrade_is_recognised(stored):
    moved = (stored / 'footage').rename(stored / 'moved')
    assert Store(stored / 'index').forget([moved / 'restart.ts']) == 1
    (moved / 'restart.ts').unlink()
    assert PersonIndex(stored / 'index', stored / 'model').add(moved).recognised == 2


def test_the_results_are_scored_as_they_were(stored, toy_data, capsys):
    scores = run(capsys, 'score', toy_data / 'park', stored / 'results/park.npz', '--json')[1]
    expected = json.loads((stored / 'results.json').read_text())['domains']['park']
    assert json.loads(scores).items() <= expected.items()
    run(capsys, 'eval', stored / 'model', toy_data / 'park', '--out', stored / 'new.npz')
    old, new = np.load(stored / 'results/park.npz'), np.load(stored / 'new.npz')
    assert np.allclose(old['query_embeddings'], new['query_embeddings'], atol=0.05)


@pytest.mark.integration
def test_the_run_goes_on_with_another_domain(stored, toy_data):
    before = model_files(stored)
    order = ['park', 'night', 'station']
    build_runner(toy_config(toy_data, stored, PLUS, domain_order=order, resume=True)).train()
    assert before.items() < model_files(stored).items()
    assert ModelFolder(stored / 'model').load().domain_names == order


@pytest.mark.parametrize('name', ['base.safetensors', 'prompts/park.safetensors'])
def test_a_blanked_end_is_noticed_without_a_checksum(stored, name):
    content = (stored / 'model' / name).read_bytes()
    (stored / 'model' / name).write_bytes(content[: len(content) // 2].ljust(len(content), b'\0'))
    with pytest.raises(InputError, match=f'{name}: is damaged'):
        ModelFolder(stored / 'model').load()
