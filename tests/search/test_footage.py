"""Footage that is moved, copied, replaced, grown, lost and forgotten."""

import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys

import pytest
from helpers import BOX, contents, pictures_of, run, write_video
from PIL import Image

from mmpops.errors import InputError
from mmpops.search import PersonIndex
from mmpops.search.footage import _digests
from mmpops.search.store import Store


@pytest.fixture
def model(fake_model):
    return fake_model


def states(index, root):
    return [(os.path.relpath(s['source'], root), s['state']) for s in index.store.summary()]


def stored_bytes(index):
    return b''.join(file.read_bytes() for file in index.folder.iterdir())


def test_moved_footage_keeps_its_people_once(index, footage, tmp_path):
    before = index.search(footage / 'gate/1.PNG', BOX[1:], top=99)
    moved = shutil.copytree(footage, tmp_path / 'moved', copy_function=shutil.copyfile)
    shutil.rmtree(footage)
    assert {state for _, state in states(index, footage)} == {'missing'}
    (moved / 'walk.mp4').rename(moved / 'walked.mp4')
    summary = index.add(moved)
    assert (summary.recognised, summary.pictures, summary.missing) == (3, 0, [])
    assert states(index, moved) == [
        (n, 'present') for n in ('gate/1.PNG', 'gate2/1.PNG', 'walked.mp4')
    ]
    after = index.search(moved / 'gate/1.PNG', BOX[1:], top=99)
    assert [(m.box, m.similarity) for m in after] == [(m.box, m.similarity) for m in before]
    with pytest.raises(InputError, match='holds nothing from'):
        index.forget(footage)


def test_a_copy_stands_in_for_its_original(index, footage, tmp_path):
    for name in ('a.png', 'b.png'):
        shutil.copy(footage / 'gate/1.PNG', tmp_path / name)
    assert index.add([tmp_path / 'a.png', tmp_path / 'b.png']).recognised == 2
    (entry,) = (own for own in index.store.summary() if own['copies'])
    assert len(index.store.summary()) == 3 and len(entry['copies']) == 2
    for name in ('a.png', 'b.png'):
        (tmp_path / name).unlink()
    assert states(index, footage)[0] == ('gate/1.PNG', 'present')


@pytest.mark.parametrize('suffix', ['.jpg', '.mp4'])
def test_copies_count_only_once_they_are_read(model, footage, tmp_path, suffix):
    (folder := tmp_path / 'copies').mkdir()
    index = PersonIndex(tmp_path / 'index', model)
    for name in 'ab':
        (folder / f'{name}{suffix}').write_bytes(b'not footage')
    summary = index.add(folder)
    assert summary.problems and (summary.files, summary.recognised) == (0, 0)
    for name in 'ab':
        sound = footage / ('walk.mp4' if suffix == '.mp4' else 'gate/1.PNG')
        shutil.copy(sound, folder / f'{name}{suffix}')
    summary = index.add(folder)
    assert (summary.problems, summary.files, summary.recognised) == ([], 1, 1)


def test_the_command_fails_on_copies_of_an_unreadable_file(plus_run, tmp_path, capsys):
    files = [tmp_path / 'a.jpg', tmp_path / 'b.jpg']
    for file in files:
        file.write_bytes(b'not a picture')
    status, _, errors = run(capsys, 'index', plus_run / 'model', *files, '--out', tmp_path / 'out')
    assert status and 'no file could be read' in errors


def test_forgetting_goes_by_content(index, footage, tmp_path):
    (tmp_path / 'elsewhere').mkdir()
    (footage / 'walk.mp4').rename(tmp_path / 'elsewhere/other.mp4')
    assert index.forget(tmp_path / 'elsewhere') == 1
    assert [name for name, _ in states(index, footage)] == ['gate/1.PNG', 'gate2/1.PNG']


def test_another_file_under_an_old_name_loses_nobody(index, model, footage, toy_data, capsys):
    """As with a second memory card. Not even the size or the time of change tells them apart."""
    card, (first, second) = footage / 'card.bmp', pictures_of(toy_data / 'park')[1:3]
    Image.fromarray(first).save(card)
    index.add(footage)
    status = card.stat()
    Image.fromarray(second).save(card)
    os.utime(card, ns=(status.st_atime_ns, status.st_mtime_ns))
    search = 'search', index.folder, card, *BOX, '--source', card, '--top', 99
    _, out, error = run(capsys, *search)
    assert 'card.bmp (replaced)' in out and 'Missing or replaced' in error

    (footage / 'gate2/1.PNG').unlink()
    out = run(capsys, 'index', model, footage, '--out', index.folder)[1]
    assert f'Replaced by other footage: {card}.' in out and 'gate2/1.PNG.' in out
    found = json.loads(run(capsys, *search, '--json')[1])
    assert sorted(match['state'] for match in found) == ['present'] * 6 + ['replaced'] * 6
    assert 'or add --gone' in run(capsys, 'forget', index.folder)[2]
    assert 'of 1 file.' in run(capsys, 'forget', index.folder, card, '--gone')[1]
    assert 'of 1 file.' in run(capsys, 'forget', index.folder, '--gone')[1]
    assert states(index, footage) == [
        (n, 'present') for n in ('card.bmp', 'gate/1.PNG', 'walk.mp4')
    ]


def test_a_grown_or_retagged_file_takes_the_place_of_its_earlier_self(index, footage, toy_data):
    pictures = pictures_of(toy_data / 'night')
    for repeats in (3, 5):
        write_video(footage / 'live.mkv', pictures * repeats, codec='ffv1')
        with (footage / 'gate/1.PNG').open('ab') as file:
            file.write(b'a tag')
        summary = index.add(footage)
    assert (summary.changed, summary.replaced) == (2, [])
    assert [own['pictures'] for own in index.store.summary()] == [1, 1, 4, 4]


@pytest.fixture
def recording(toy_data, tmp_path):
    """A half-written file, and its bytes once it is whole."""
    (tmp_path / 'live').mkdir()
    path = write_video(tmp_path / 'live/rec.ts', pictures_of(toy_data / 'night') * 5)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    return path, whole


def test_the_start_of_a_grown_recording_is_hashed_once(model, recording, tmp_path, monkeypatch):
    index, (path, whole) = PersonIndex(tmp_path / 'index', model), recording
    index.add(path)
    path.rename(path.with_name('done.ts')).write_bytes(whole)
    hashed = []

    def counted(place, sizes):
        hashed.extend(sizes)
        return _digests(place, sizes)

    monkeypatch.setattr('mmpops.search.footage._digests', counted)
    assert index.add(path.parent).changed == 1
    assert hashed == [len(whole), len(whole) // 2]


@pytest.mark.parametrize('settings', [{}, dict(rate=3), dict(rotate=180)])
@pytest.mark.parametrize('name', ['rec.ts', 'done.ts'])
def test_a_recording_that_grew_is_kept_once(model, recording, tmp_path, name, settings):
    index, (path, whole) = PersonIndex(tmp_path / 'index', model), recording
    index.add(path)
    path.rename(path.with_name(name)).write_bytes(whole)
    assert index.add(path.parent, **settings).changed == 1
    assert states(index, path.parent) == [(name, 'present')]


def test_forgetting_finds_a_recording_that_grew_and_moved(model, recording, tmp_path):
    index, (path, whole) = PersonIndex(tmp_path / 'index', model), recording
    index.add(path)
    path.write_bytes(whole)
    moved = path.parent.rename(tmp_path / 'archive')
    assert [index.forget(moved, gone=True), index.forget(moved)] == [0, 1]


def test_what_has_moved_into_a_folder_is_not_gone_from_it(index, footage, tmp_path):
    moved = footage.rename(tmp_path / 'moved')
    assert index.forget(moved, gone=True) == 0


def test_a_copy_with_a_pictures_suffix_leaves_the_video_whole(index, footage):
    assert index.add(shutil.copy(footage / 'walk.mp4', footage / 'a.jpg')).pictures == 0
    index.forget(footage / 'a.jpg')
    assert index.add(footage).pictures == 4


def test_a_file_stays_with_a_folder_that_once_linked_to_it(model, footage, tmp_path):
    (links := tmp_path / 'links').mkdir()
    (links / 'camera').symlink_to(footage / 'gate')
    index = PersonIndex(tmp_path / 'index', model)
    index.add(links)
    index.add(footage / 'gate')
    (links / 'camera').unlink()
    assert index.forget(links) == 1


def test_a_relative_folder_outlasts_a_change_of_directory(model, footage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = PersonIndex('relative', model)
    monkeypatch.chdir(footage)
    index.add('gate')
    assert (tmp_path / 'relative').is_dir() and not (footage / 'relative').exists()


def test_a_linked_file_belongs_to_both_of_its_folders(index, footage, toy_data, tmp_path):
    (tmp_path / 'cache').mkdir()
    for folder in ('footage', 'cache'):
        write_video(tmp_path / 'cache/blob', pictures_of(toy_data / 'park') * 5, muxer='mp4')
        (footage / 'gate' / f'{folder}.mp4').symlink_to(tmp_path / 'cache/blob')
        index.add(footage / 'gate')
        assert [own['pictures'] for own in index.store.summary() if 'blob' in own['source']] == [4]
        index.forget(tmp_path / folder)
        assert not any('blob' in own['source'] for own in index.store.summary())


def test_forgetting_leaves_no_trace_on_disk(index, footage, tmp_path, capsys):
    def traces():
        found = index.search(footage / 'gate/1.PNG', BOX[1:], top=99, sources=footage / 'gate')
        rows = [row for row in contents(index) if b'gate/' in row[0]]
        return [match.crop[-100:] for match in found] + [row[-1][:64] for row in rows]

    Image.open(footage / 'gate/1.PNG').rotate(180).save(footage / 'gate/1.PNG')
    index.add(footage)
    secrets = [*traces(), b'gate/1.PNG']  # of both files that had that name
    assert all(secret in stored_bytes(index) for secret in secrets)
    # A second name for SQLite's journal shows what the disk holds once the journal is deleted.
    store = Store(index.folder)
    (tmp_path / 'journal').touch()
    os.link(tmp_path / 'journal', index.folder / 'index.sqlite-journal')
    shutil.rmtree(footage / 'gate')
    assert store.forget([footage / 'gate']) == 2
    assert not any(secret in stored_bytes(index) for secret in secrets)
    assert set((tmp_path / 'journal').read_bytes()) == {0}

    error = run(capsys, 'forget', index.folder, footage / 'gate2', footage / 'g')[2]
    assert 'holds nothing from' in error
    found = index.search(footage / 'walk.mp4', BOX[1:], at=1, top=99)
    assert {m.source for m in found} == {str(footage / n) for n in ('gate2/1.PNG', 'walk.mp4')}


def test_a_compaction_that_failed_is_made_up_for(index, footage):
    def refuse_vacuum(action, *_):
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK

    index.store._db.set_authorizer(refuse_vacuum)
    with pytest.raises(InputError, match='traces of it may remain'):
        index.forget(footage / 'walk.mp4')
    size = len(stored_bytes(index))
    with pytest.raises(InputError, match='holds nothing from'):
        Store(index.folder).forget([footage / 'walk.mp4'])
    assert len(stored_bytes(index)) < size


def test_what_a_killed_writer_left_in_the_journal_is_wiped_by_the_next_reader(index):
    program = (
        'import os, sys; from mmpops.search.store import Store; store = Store(sys.argv[1]); '
        "store.all('DELETE FROM sources'); os._exit(0)"
    )
    subprocess.run([sys.executable, '-c', program, index.folder], check=True)
    assert b'walk.mp4' in stored_bytes(index)
    assert Store(index.folder).summary() == []
    assert b'walk.mp4' not in stored_bytes(index)


@pytest.mark.parametrize('exists', [False, True])
def test_an_index_is_private(model, footage, tmp_path, exists):
    folder, umask = tmp_path / 'index', os.umask(0)
    try:
        if exists:
            folder.mkdir()
        PersonIndex(folder, model).add(footage)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}


def test_a_cut_off_index_and_a_foreign_database_are_named(index, model, footage, tmp_path, capsys):
    database = index.folder / 'index.sqlite'
    os.truncate(database, database.stat().st_size - 100)
    assert 'index.sqlite: is cut off' in run(capsys, 'sources', index.folder)[2]
    (tmp_path / 'other').mkdir()
    sqlite3.connect(tmp_path / 'other/index.sqlite').execute('CREATE TABLE mine (a)')
    before = (tmp_path / 'other/index.sqlite').read_bytes()
    error = run(capsys, 'index', model, footage, '--out', tmp_path / 'other')[2]
    assert "another program's" in error and (tmp_path / 'other/index.sqlite').read_bytes() == before
