import json
import os
import shutil
import sqlite3
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from filelock import FileLock
from helpers import pictures_of, run, write_video
from PIL import Image

from mmpops.datasets import read_split
from mmpops.engine.testing import Tester
from mmpops.errors import InputError
from mmpops.evaluation.search import rankings
from mmpops.search import PersonIndex
from mmpops.search.questions import Question, find_subject
from mmpops.search.store import Source, Store

BOX = '--box', 20, 10, 50, 90


@pytest.fixture
def footage(toy_data, tmp_path):
    """Two cameras with an image of one name each, and a video of 4 s."""
    for camera, domain in (('gate', 'park'), ('gate2', 'station')):
        (tmp_path / 'footage' / camera).mkdir(parents=True)
        Image.fromarray(pictures_of(toy_data / domain)[0][..., ::-1]).save(
            tmp_path / 'footage' / camera / '1.PNG'
        )
    write_video(tmp_path / 'footage/walk.mp4', pictures_of(toy_data / 'night') * 5, crf=5)
    return tmp_path / 'footage'


@pytest.fixture
def index(model, footage, tmp_path):
    index = PersonIndex(tmp_path / 'index', model)
    index.add(footage)
    return index


def contents(index):
    with sqlite3.connect(index.folder / 'index.sqlite') as database:
        query = """SELECT path, frame, time, bank, boxes, embeddings FROM sources JOIN pictures ON
            source = sources.id JOIN people ON picture = pictures.id ORDER BY path, frame"""
        return database.execute(query).fetchall()


@pytest.mark.parametrize('banks', [['park'] * 8, ['park', 'night'] * 4])
def test_the_index_ranks_as_the_evaluator_does(model, toy_data, tmp_path, banks):
    split, index = read_split(toy_data / 'park', 'test'), PersonIndex(tmp_path / 'index', model)
    for scene, bank in zip(split.scenes, banks):
        index.add(scene.path, domain=bank)
    results = Tester(index.model).results(split, domain=banks).matched_to(split, 0)
    for query, ranking in zip(split.queries[:3], rankings(split, results)):
        found = index.search(split.scenes[query.scene].path, query.box, top=999)
        order = np.argsort(-ranking.similarities)
        assert np.allclose([m.similarity for m in found], ranking.similarities[order], atol=2e-3)
        assert np.allclose(found[0].box, results.boxes[order[0]])


def test_what_is_unchanged_is_skipped(index, footage):
    assert [(own['pictures'], own['domains']) for own in index.store.summary()] == [
        (1, ['park']), (1, ['station']), (4, ['night'])
    ]  # fmt: skip
    assert (
        index.add([footage, footage / 'gate/../walk.mp4']).unchanged,
        index.add(footage).files,
    ) == (3, 0)
    shutil.copy(footage / 'gate2/1.PNG', footage / 'gate/1.PNG')
    assert (index.add(footage).pictures, index.store.summary()[0]['domains']) == (1, ['station'])
    assert (index.add(footage, rate=2).pictures, index.add(footage).pictures) == (8, 0)


def test_an_interrupted_video_goes_on_where_it_was(model, footage, tmp_path, monkeypatch):
    whole, broken = (PersonIndex(tmp_path / name, model) for name in ('whole', 'broken'))
    whole.add(footage / 'walk.mp4', rate=5)
    add, calls = Store.add, []

    def interrupted(*arguments):
        add(*arguments)
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Store, 'add', interrupted)
    with pytest.raises(KeyboardInterrupt):
        broken.add(footage / 'walk.mp4', rate=5)
    assert not broken.store.summary()[0]['complete']
    assert broken.add(footage / 'walk.mp4').pictures == 20 - 8
    assert contents(broken) == contents(whole)


def test_unreadable_files_are_named_skipped_and_counted(model, footage, tmp_path, capsys):
    for name in ('bad.jpg', 'bad.mp4'):
        (footage / name).write_bytes(b'nothing')
    (footage / 'gone.jpg').symlink_to(tmp_path / 'gone.jpg')
    status, out, error = run(capsys, 'index', model, footage, '--out', tmp_path / 'index')
    assert status == 0 and '3 indexed, 0 unchanged, 3 unreadable' in out
    assert all(f'{name}: ' in error for name in ('bad.jpg', 'bad.mp4', 'gone.jpg'))
    assert run(capsys, 'index', model, footage / 'bad.jpg', '--out', tmp_path / 'index')[0] == 1
    assert 'neither an index nor' in run(capsys, 'index', model, footage, '--out', footage)[2]


def test_forgetting_leaves_no_trace_on_disk(index, footage, capsys):
    def traces():
        (match,) = index.search(footage / 'gate/1.PNG', BOX[1:], top=1, sources=footage / 'gate')
        return [match.crop[-100:], contents(index)[0][-1][:64]]

    def on_disk():
        stored = b''.join(file.read_bytes() for file in index.folder.iterdir())
        return [secret in stored for secret in secrets]

    secrets = traces()  # of a version that is then replaced
    Image.open(footage / 'gate/1.PNG').rotate(180).save(footage / 'gate/1.PNG')
    assert all(on_disk())
    index.add(footage)
    secrets += [*traces(), b'gate/1.PNG']
    shutil.rmtree(footage / 'gate')
    assert 'of 1 file.' in run(capsys, 'forget', index.folder, footage / 'gate')[1]
    assert not any(on_disk())
    found = index.search(footage / 'walk.mp4', BOX[1:], at=1, top=99)
    assert {match.source for match in found} == {
        str(footage / n) for n in ('gate2/1.PNG', 'walk.mp4')
    }
    assert (
        'holds nothing from'
        in run(capsys, 'forget', index.folder, footage / 'gate2', footage / 'g')[2]
    )
    assert len(json.loads(run(capsys, 'sources', index.folder, '--json')[1])) == 2


def test_a_linked_file_belongs_to_both_of_its_folders(index, footage, tmp_path):
    (tmp_path / 'cache').mkdir()
    for folder in ('footage', 'cache'):
        shutil.copy(footage / 'walk.mp4', tmp_path / 'cache/blob')
        (footage / 'gate' / f'{folder}.mp4').symlink_to(tmp_path / 'cache/blob')
        (footage / 'gate' / f'{folder}.heic').touch()
        assert index.add(footage / 'gate').ignored['.heic'] > 0
        assert [own['pictures'] for own in index.store.summary() if 'blob' in own['source']] == [4]
        index.forget(tmp_path / folder)
        assert not any('blob' in own['source'] for own in index.store.summary())


def test_an_empty_path_is_not_the_current_folder(index, footage, monkeypatch):
    monkeypatch.chdir(footage)
    for call in (index.forget, index.add):
        with pytest.raises(InputError):
            call('')
    assert len(index.store.summary()) == 3


def test_a_pinned_domain_can_be_released(index, footage):
    for domain, expected in (('night', 'night'), (None, 'night'), ('', 'park')):
        index.add(footage / 'gate', domain=domain)
        assert index.store.summary()[0]['domains'] == [expected]


def test_a_new_domain_keeps_the_index_and_a_changed_one_is_refused(
    index, model, footage, toy_data, daps_run, capsys
):
    search = 'search', index.folder, footage / 'gate/1.PNG', *BOX, '--json'
    before = run(capsys, *search)[1]
    run(capsys, 'learn', model, toy_data / 'park', '--name', 'more', '--steps', 1)
    assert run(capsys, *search)[1] == before
    assert 'another base' in run(capsys, *search, '--model', daps_run / 'model')[2]
    assert (
        'another base'
        in run(capsys, 'index', daps_run / 'model', footage, '--out', index.folder)[2]
    )
    run(capsys, 'learn', model, toy_data / 'park', '--name', 'night', '--steps', 1, '--overwrite')
    assert 'needs the domain night' in run(capsys, *search)[2]
    run(capsys, 'forget', index.folder, footage / 'walk.mp4')
    moved = model.rename(model.with_name('moved'))
    assert 'name it with --model' in run(capsys, *search)[2]
    assert run(capsys, *search, '--model', moved)[0] == 0


def test_the_command_answers_one_query_or_several(index, footage, tmp_path, capsys):
    def ask(*arguments):
        return json.loads(run(capsys, 'search', index.folder, *arguments, '--json', '--top', 3)[1])

    video = footage / 'walk.mp4'
    best = index.search(video, BOX[1:], at=1, sources=video)[0]
    first = ask(video, '--at', f'0:{best.time}', '--box', *best.box)
    assert (first[0]['box'], first[0]['time']) == (best.box, best.time)  # it finds itself
    assert {'source', 'box', 'similarity', 'frame', 'time'} <= first[0].keys()
    both = ask(video, '--at', best.time, '--box', *best.box, *BOX)
    assert both[0] == first and both[1] != first
    Image.open(footage / 'gate/1.PNG').crop(BOX[1:]).save(tmp_path / 'crop.png')
    assert all(
        'frame' not in found for found in ask(tmp_path / 'crop.png', '--source', footage / 'gate')
    )
    assert ask(tmp_path / 'crop.png', '--threshold', 99, '--matches-only') == []
    out = run(capsys, 'search', index.folder, tmp_path / 'crop.png', '--threshold', 99)[1]
    assert 'a crop\nNo match' in out


def test_an_unclear_query_says_what_it_needs(index, footage, capsys):
    def error(*arguments):
        return run(capsys, 'search', index.folder, *arguments)[2]

    image, video = footage / 'gate/1.PNG', footage / 'walk.mp4'
    assert 'give the moment with --at' in error(video)
    assert 'takes no time' in error(image, '--at', 1)
    assert 'is not x1 y1 x2 y2 in 224 x 112' in error(image, '--box', 50, 10, 30, 80)
    assert 'once or 3 times' in error(image, image, image, *BOX, *BOX)
    assert 'would be overwritten' in error(image, *BOX, '--png', image)


@pytest.mark.parametrize(
    ('people', 'chosen'),
    [
        ([(30, 0.9)], 0),
        ([(9, 0.99), (60, 0.8)], 1),
        ([(60, 0.8), (30, 0.9)], None),
        ([(30, 0.6)], 0),
        ([(30, 0.68), (30, 0.6)], None),
    ],
)
def test_only_one_clear_person_needs_no_box(people, chosen):
    boxes = torch.tensor([[0.0, 0, width, 80] for width, _ in people])
    found = SimpleNamespace(bboxes=boxes, scores=torch.tensor([score for _, score in people]))
    detector = SimpleNamespace(forward=lambda _: [SimpleNamespace(pred_instances=found)])
    question = Question(np.zeros((90, 120, 3), np.uint8))
    if chosen is None:
        with pytest.raises(
            InputError, match=r'shows 2 people.*\n  --box 0 0 .0 80 .*\n  --box 0 0 .0 80'
        ):
            find_subject(detector, question)
    else:
        assert find_subject(detector, question).box.tolist() == boxes[chosen].tolist()


def test_an_ambiguous_scene_is_drawn_to_choose_from(index, footage, tmp_path, capsys):
    picture = tmp_path / 'who.png'
    status, _, error = run(capsys, 'search', index.folder, footage / 'gate/1.PNG', '--png', picture)
    assert status == 1 and '(person 2, ' in error and error.endswith('who.png shows them.\n')
    assert (np.array(Image.open(picture)) == (0x1F, 0x6F, 0xEB)).all(2).any()


def test_a_search_says_if_a_file_is_unfinished(index, footage, capsys):
    command = 'search', index.folder, footage / 'gate/1.PNG', *BOX
    assert 'partly' not in run(capsys, *command)[2]
    index.store.add(Source('/cut.mp4', 1, 1, {}), [], complete=False)
    assert 'Only partly indexed: 1 of' in run(capsys, *command)[2]


def test_git_leaves_an_index_out(index):
    subprocess.run(['git', 'init', '-q'], cwd=index.folder.parent, check=True)
    listed = subprocess.check_output(['git', 'status', '--short'], cwd=index.folder.parent)
    assert b'footage' in listed and b'index' not in listed


def test_a_second_writer_and_a_damaged_or_newer_index_are_refused(index, footage, capsys):
    for call in (index.add, index.forget):
        with FileLock(index.folder / '.lock'), pytest.raises(InputError, match='another process'):
            call(footage)
    database = index.folder / 'index.sqlite'
    sqlite3.connect(database).execute('PRAGMA user_version = 2')
    assert 'format version 2' in run(capsys, 'sources', index.folder)[2]
    os.truncate(database, 20_000)
    assert (
        'index.sqlite: database disk image is malformed' in run(capsys, 'sources', index.folder)[2]
    )


def test_the_page_shows_names_as_text_and_outlives_the_footage(index, footage, tmp_path, capsys):
    name = '<img src=x onerror=alert(1)> & \'"{{ 7*7 }}%s.png'
    shutil.copy(footage / 'gate/1.PNG', footage / name)
    index.add(footage)
    shutil.rmtree(footage / 'gate2')
    outputs = '--html', tmp_path / 'page.html', '--png', tmp_path / 'sheet.png', '--json'
    found = json.loads(
        run(capsys, 'search', index.folder, footage / name, *BOX, '--top', 99, *outputs)[1]
    )
    assert Image.open(tmp_path / 'sheet.png').height > 100 * len(found) // 3

    chromium = shutil.which('chromium') or pytest.skip('needs chromium')
    with pytest.importorskip('playwright.sync_api').sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on('request', lambda request: requests.append(request.url))
        page.goto((tmp_path / 'page.html').as_uri())
        assert page.locator('.source').all_inner_texts() == [match['source'] for match in found]
        assert page.locator('h2').inner_text().endswith(name)
        loaded = page.evaluate('[...document.images].map(image => image.naturalWidth > 0)')
        assert loaded == [True] * (1 + 2 * len(found))
        assert page.get_by_text('The file is gone').count() == 6
        assert [url for url in requests if not url.startswith('data:')] == [page.url]
