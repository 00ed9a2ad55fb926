import json
import os
import re
import shutil
import sqlite3
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from filelock import FileLock
from helpers import BOX, contents, pictures_of, run, write_video
from PIL import Image

from mmpops.datasets import read_split
from mmpops.engine.testing import Tester
from mmpops.errors import InputError
from mmpops.evaluation.search import rankings
from mmpops.media.images import read_image
from mmpops.search import PersonIndex
from mmpops.search.footage import Place, Source
from mmpops.search.questions import Question, find_subject
from mmpops.search.store import Store


@pytest.mark.parametrize(
    ('trained', 'banks'),
    [
        ('plus_run', ['park'] * 8),
        ('plus_run', ['park', 'night'] * 4),
        pytest.param('finished_run', ['park', 'night'] * 4, marks=pytest.mark.integration),
        pytest.param('daps_run', ['night'] * 8, marks=pytest.mark.integration),
    ],
)
def test_the_index_ranks_as_the_evaluator_does(request, toy_data, tmp_path, trained, banks):
    model = request.getfixturevalue(trained) / 'model'
    split, index = read_split(toy_data / 'park', 'test'), PersonIndex(tmp_path / 'index', model)
    for scene, bank in zip(split.scenes, banks):
        index.add(scene.path, domain=bank)
    results = Tester(index.model.detector).results(split, domain=banks).matched_to(split, 0)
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
        (footage / name).write_text(name)
    os.mkfifo(footage / 'pipe.jpg')
    (footage / 'gone.jpg').symlink_to(tmp_path / 'gone.jpg')
    status, out, error = run(capsys, 'index', model, footage, '--out', tmp_path / 'index')
    assert status == 0 and '3 indexed, 0 unchanged, 4 unreadable' in out
    assert all(f'{name}: ' in error for name in ('bad.jpg', 'bad.mp4', 'gone.jpg', 'pipe.jpg'))
    assert run(capsys, 'index', model, footage / 'bad.jpg', '--out', tmp_path / 'index')[0] == 1
    assert 'neither an index nor' in run(capsys, 'index', model, footage, '--out', footage)[2]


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
    assert ask(tmp_path / 'crop.png', '--threshold', 1, '--matches-only') == []
    out = run(capsys, 'search', index.folder, tmp_path / 'crop.png', '--threshold', 1)[1]
    assert 'a crop\nResults: ' in out and ' no |' in out and 'No match' not in out


def test_an_unclear_query_says_what_it_needs(index, footage, capsys):
    def error(*arguments):
        return run(capsys, 'search', index.folder, *arguments)[2]

    image, video = footage / 'gate/1.PNG', footage / 'walk.mp4'
    assert 'give the moment with --at' in error(video)
    assert 'takes no time' in error(image, '--at', 1)
    assert 'is not x1 y1 x2 y2 in 224 x 112' in error(image, '--box', 50, 10, 30, 80)
    assert 'once or 3 times' in error(image, image, image, *BOX, *BOX)
    assert 'is in fractions' in error(image, '--box', 0.1, 0.1, 0.3, 0.9)
    assert 'is not a time' in error(video, '--at', 'noon')
    for threshold in (55, 'nan'):
        assert 'from -1 to 1' in error(image, *BOX, '--threshold', threshold)
    assert 'would be overwritten' in error(image, *BOX, '--png', image)


@pytest.mark.parametrize(
    ('people', 'chosen'),
    [
        ([(30, 0.9)], 0),
        ([(9, 0.99), (60, 0.95)], 1),
        ([(9, 0.99), (60, 0.8)], None),  # a large piece of wall, behind a person
        ([(60, 0.8), (30, 0.9)], None),
        ([(30, 0.6)], None),
        ([(30, 0.68), (30, 0.6)], None),
    ],
)
def test_only_one_clear_person_needs_no_box(people, chosen):
    boxes = np.array([[0.0, 0, width, 80] for width, _ in people])
    found = SimpleNamespace(boxes=boxes, scores=np.array([score for _, score in people]))
    detector = SimpleNamespace(find=lambda _: [found])
    question = Question(np.zeros((90, 120, 3), np.uint8))
    if chosen is None:
        listed = r'\n  --box 0 0 \d+ 80 .*' * len(people)
        with pytest.raises(InputError, match=f'shows (2 people|nobody clearly).*{listed}'):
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
    index.store.add(Source('digest', [Place('/cut.mp4', '', 1, 1, 1)], {}), [], complete=False)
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
    sqlite3.connect(database).execute('PRAGMA user_version = 3')
    assert 'format version 3' in run(capsys, 'sources', index.folder)[2]
    os.truncate(database, 20_000)
    assert (
        'index.sqlite: database disk image is malformed' in run(capsys, 'sources', index.folder)[2]
    )


def test_the_page_shows_names_as_text_and_outlives_the_footage(index, footage, tmp_path, capsys):
    name = '<img src=x onerror=alert(1)> & \'"{{ 7*7 }}%s.png'
    (footage / 'gate/1.PNG').rename(footage / name)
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
        names = [os.path.relpath(match['source'], footage) for match in found]
        assert page.locator('.source').all_inner_texts() == names
        assert str(tmp_path) not in page.content()
        assert page.locator('h2').inner_text().endswith(name)
        loaded = page.evaluate('[...document.images].map(image => image.naturalWidth > 0)')
        assert loaded == [True] * (1 + 2 * len(found))
        assert page.get_by_text('The file is gone').count() == 6
        assert [url for url in requests if not url.startswith('data:')] == [page.url]


def test_python_takes_what_the_command_takes(index, footage):
    video, image = footage / 'walk.mp4', footage / 'gate/1.PNG'
    assert index.search(video, BOX[1:], at='0:01.5') == index.search(video, BOX[1:], at=1.5)
    assert index.search(Image.open(image), BOX[1:]) == index.search(read_image(image), BOX[1:])
    with pytest.raises(InputError, match='one path, BGR array or Pillow image, not a list'):
        index.search([image, image])
    with pytest.raises(InputError, match='top must be a positive integer'):
        index.search(image, BOX[1:], top=0)


def test_what_is_read_in_part_is_kept_named_and_done(model, toy_data, tmp_path, capsys):
    pictures, footage = pictures_of(toy_data / 'night'), tmp_path / 'footage'
    footage.mkdir()
    whole = write_video(footage / 'cut.mkv', pictures * 5, codec='mjpeg', strict=-1).read_bytes()
    starts = [found.start() for found in re.finditer(b'\xff\xd8\xff', whole)]
    damaged = bytearray(whole[: starts[32]])
    for start in starts[10:21]:
        damaged[start : start + 1500] = bytes(1500)
    (footage / 'cut.mkv').write_bytes(damaged)
    first, second = map(Image.fromarray, pictures[:2])
    first.save(footage / 'pages.tif', save_all=True, append_images=[second])
    first.crop((0, 0, 40, 100)).save(footage / 'crop.png')
    (footage / 'phone.heic').touch()
    command = 'index', model, footage, '--out', tmp_path / 'index'
    _, out, error = run(capsys, *command)
    notes = (
        'cut.mkv: is cut off or damaged: 0.8 s',
        'damaged: 1 of 4',
        'pages.tif: holds 2',
    )
    assert all(note in error for note in notes)
    assert '1 .heic' in out and '1 pictures are small and upright' in out
    assert [row[1] for row in contents(Store(tmp_path / 'index')) if row[2] is not None] == [
        0,
        21,
        30,
    ]
    assert '0 indexed, 3 unchanged' in run(capsys, *command)[1]
    listing = run(capsys, 'sources', tmp_path / 'index')[1]
    assert all(note in listing for note in notes) and 'unfinished' not in listing


def test_a_stream_is_refused_with_the_way_to_record_it(index, model, capsys):
    url = 'rtsp://admin:secret@camera.invalid/stream.mp4'
    for command in (
        ('index', model, url, '--out', index.folder),
        ('search', index.folder, url, '--at', 1),
        ('learn', model, url, '--name', 'gate'),
        ('check', url),
    ):
        status, _, error = run(capsys, *command)
        assert status == 1 and 'ffmpeg -i URL' in error and 'secret' not in error


@pytest.mark.parametrize('name', ['side.png', 'side.mkv'])
def test_sideways_footage_is_turned_and_its_boxes_turned_back(model, toy_data, tmp_path, name):
    upright, found = pictures_of(toy_data / 'park')[0], {}
    for rotate, box in ((0, (20, 10, 50, 90)), (90, (10, 174, 90, 204))):
        pixels, path = np.rot90(upright, rotate // 90).copy(), tmp_path / f'{rotate}{name}'
        at = 0 if name.endswith('mkv') else None
        cv2.imwrite(path, pixels) if at is None else write_video(path, [pixels], codec='ffv1')
        index = PersonIndex(tmp_path / str(rotate), model)
        index.add(path, rotate=rotate)
        found[rotate] = index.search(path, box, at)
    assert [m.similarity for m in found[90]] == [m.similarity for m in found[0]] != []
    expected = [
        [top, 224 - right, bottom, 224 - left]
        for left, top, right, bottom in (m.box for m in found[0])
    ]
    assert np.allclose([match.box for match in found[90]], expected, atol=1e-3)
