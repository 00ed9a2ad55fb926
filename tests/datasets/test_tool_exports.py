import random
from contextlib import nullcontext

import pytest
import tool_exports as make
from tool_exports import WALK, write

from mmpops.datasets import frames, read_split
from mmpops.datasets.check import find_problems
from mmpops.datasets.readers import read_dataset
from mmpops.errors import InputError
from mmpops.media.images import read_image
from mmpops.media.video import Video


def whole(root, **options):
    split = read_dataset(root, **options).whole
    assert find_problems(split, keep_frames=False) == []
    return split


def boxes(split):
    return [scene.boxes.round(3).tolist() for scene in split.scenes]


def tracks(split):
    """Each identity's frames and boxes, whatever its name."""
    seen = split.appearances.values()
    return sorted([(n, box.round(3).tolist()) for n, box in sorted(s.items())] for s in seen)


def true_tracks(truth):
    found = {}
    for n, track, (x, y, width, height) in make.boxes_of(truth):
        found.setdefault(track, []).append((n, [x, y, x + width, y + height]))
    return sorted(found.values())


def sizes(root, **options):
    dataset = read_dataset(root, **options)
    return {part: len(dataset.split(part).scenes) for part in dataset.parts}


@pytest.mark.parametrize('seed', range(3))
@pytest.mark.parametrize('writer', make.WRITERS)
def test_every_format_reads_back_the_same(tmp_path, writer, seed):
    draw = random.Random(seed)
    truth = [
        {
            track: tuple(draw.randint(*span) for span in ((0, 120), (0, 50), (2, 40), (2, 50)))
            for track in draw.sample(range(6), draw.randint(1, 4))
        }
        for _ in range(draw.randint(4, 11))
    ]
    writer(tmp_path.joinpath(*['unpacked'] * seed), truth)
    split = whole(tmp_path)
    assert (len(split.scenes), tracks(split)) == (len(truth), true_tracks(truth))
    assert not [note for note in split.notes if 'Did not read' in note or 'videos' in note]
    train, test = (read_split(tmp_path, part) for part in ('train', 'test'))
    assert (len(train.scenes), train.num_boxes + test.num_boxes) == (
        round(0.7 * len(truth)),
        split.num_boxes,
    )
    assert not train.appearances.keys() & test.appearances.keys()


@pytest.mark.parametrize('writer', make.WRITERS)
def test_every_format_as_windows_saves_it(tmp_path, writer):
    writer(tmp_path, WALK)
    for file in tmp_path.rglob('*'):
        if file.suffix in ('.json', '.txt', '.xml', '.yaml'):
            text = file.read_text().replace('\n', '\r\n\r\n').replace('person', 'PERSON')
            write(file, f'\ufeff{text}\r\n')
    assert tracks(whole(tmp_path)) == true_tracks(WALK)


@pytest.mark.parametrize('writer', make.WRITERS)
def test_track_ids_of_two_exports_are_different_people(tmp_path, writer):
    for folder in ('gate', 'hall'):
        writer(tmp_path / folder, WALK)
    split = whole(tmp_path)
    assert (len({scene.name for scene in split.scenes}), len(split.appearances)) == (8, 4)
    assert len({scene.path for scene in split.scenes}) == 8
    assert len(whole(tmp_path, shared_ids=True).appearances) == (
        4 if writer is make.label_studio_video else 2  # its tracks have no ids
    )


@pytest.mark.parametrize('writer', make.WRITERS)
def test_folders_of_subsets_are_kept(tmp_path, writer):
    for folder, count in dict(train=4, valid=3, test=2).items():
        writer(tmp_path / folder, WALK[:count])
    assert sizes(tmp_path) == dict(train=4, val=3, test=2)
    assert sizes(tmp_path, test_on='val') == dict(train=4, test=3)


def test_videos_in_one_folder_are_told_apart_by_name(tmp_path):
    for name in ('cam1_{:03}.jpg', 'cam2_{:03}.jpg'):
        make.labelme(tmp_path, WALK, name)
    assert sorted(whole(tmp_path).appearances) == ['cam1_*/1', 'cam1_*/2', 'cam2_*/1', 'cam2_*/2']


def test_a_person_id_holds_across_cvat_subsets(tmp_path):
    for subset in ('cam1', 'cam2'):
        names = make.pictures(tmp_path / 'images' / subset, 4)
        content = make.coco(WALK, names, lambda t: dict(attributes={'person id': f'p{t}'}))
        write(tmp_path / f'annotations/instances_{subset}.json', content)
    assert {p: len(seen) for p, seen in whole(tmp_path).appearances.items()} == dict(p1=8, p2=8)


def test_cvat_subsets(tmp_path):
    make.cvat_coco(tmp_path, WALK[:3], 'Validation')
    assert sizes(tmp_path) == dict(train=0, test=3)
    make.cvat_coco(tmp_path, WALK, 'Train')
    make.cvat_coco(tmp_path, WALK[:2], 'Test')
    assert sizes(tmp_path) == dict(train=4, val=3, test=2)
    (tmp_path / 'images/Train/frame_000000.png').unlink()
    (problem,) = find_problems(read_split(tmp_path, 'train'))
    assert 'frame_000000.png: the image is missing' in problem


def test_a_lone_file_is_cut_and_val_beside_train_is_tested(tmp_path):
    names = make.pictures(tmp_path / 'images', 4)
    write(tmp_path / 'val.json', make.coco(WALK[:3], names[:3], lambda t: dict(person_id=t)))
    assert sizes(tmp_path) == dict(train=2, test=1)
    write(tmp_path / 'train.json', make.coco(WALK[2:], names[2:]))
    assert sizes(tmp_path) == dict(train=1, test=3)  # the picture in both does not train


@pytest.mark.parametrize(
    'name', ['..\\..\\media\\upload\\4\\{}', '/data/local-files/?d=shots/{}', 's3://bucket/{}']
)
def test_paths_from_another_machine(tmp_path, name):
    names = make.pictures(tmp_path / 'images', 4)
    write(tmp_path / 'result.json', make.coco(WALK, map(name.format, names)))
    assert [scene.name for scene in whole(tmp_path).scenes] == names


def test_cvat_project_with_start_step_and_two_tasks(tmp_path):
    task = '<task><id>{}</id><size>4</size><start_frame>{}</start_frame>{}</task>'
    tasks = task.format(7, 1, '<frame_filter>step=2</frame_filter><source>a.mp4</source>')
    tasks += task.format(8, 0, '<source>b.mp4</source>')
    body = make.xml_tracks(WALK, lambda n: 1 + 2 * n, 'task_id="7"')
    body += make.xml_tracks(WALK, lambda n: 9 + n, 'task_id="8"')
    make.write_xml(tmp_path, body, f'<project><tasks>{tasks}</tasks></project>')
    make.video(tmp_path / 'a.mp4', 9)
    make.video(tmp_path / 'b.mp4', 4)
    split = whole(tmp_path)
    levels = [round(read_image(scene.path).mean() / 20) for scene in split.scenes]
    assert (levels, len(split.appearances)) == ([1, 3, 5, 7, 0, 1, 2, 3], 4)


def test_cvat_tracks_in_a_file_for_each_subset(tmp_path):
    for subset, count in dict(train=4, test=2).items():
        make.pictures(tmp_path / 'images' / subset, count)
        make.write_xml(tmp_path, make.xml_tracks(WALK[:count])).rename(tmp_path / f'{subset}.xml')
    assert sizes(tmp_path) == dict(train=4, test=2)


def test_cvat_key_frames_and_shapes(tmp_path):
    make.pictures(tmp_path / 'images', 5)
    keys = make.xml_box((0, 0, 10, 10), frame=0) + make.xml_box((20, 0, 10, 30), frame=2)
    keys += make.xml_box((20, 0, 10, 30), frame=3, outside=1)
    others = make.xml_box((40, 40, 20, 10), frame=3, rotation=90)
    others += '<polygon frame="4" points="5,9;30,2;12,40"/><points frame="4" points="1,1"/>'
    track = '<track id="{}" label="person">{}</track>'
    make.write_xml(tmp_path, track.format(0, keys) + track.format(1, others))
    split = whole(tmp_path)
    expected = [[0, 0, 10, 10], [10, 0, 20, 20], [20, 0, 30, 30], [45, 35, 55, 55], [5, 2, 30, 40]]
    assert boxes(split) == [[box] for box in expected]
    assert 'Filled in 1 box between key frames.' in split.notes
    assert 'Left out 1 shape of the type points.' in split.notes


def test_label_studio_fills_in_after_enabled_keys(tmp_path):
    keys = [(1, 0, True), (3, 20, False), (5, 70, True)]
    keys = [make.percent((x, 0, 10, 10), frame=n, enabled=on) for n, x, on in keys]
    make.studio_video(tmp_path, 6, [keys])
    lefts = {scene.frame.number: round(scene.boxes[0, 0]) for scene in whole(tmp_path).scenes}
    assert lefts == {0: 0, 1: 10, 2: 20, 4: 70, 5: 70}


def test_label_studio_at_another_frame_rate(tmp_path):
    key = make.percent((0, 0, 10, 10), frame=13, enabled=False)
    make.video(tmp_path / 'walk.mp4', 10)
    seconds = 10 * Video(tmp_path / 'walk.mp4').times[1]
    make.studio_video(tmp_path, 10, [[key]], framesCount=24, duration=seconds)
    assert [scene.frame.number for scene in whole(tmp_path).scenes] == [5]  # half way


def test_label_studio_takes_the_last_annotation_and_turns_about_the_corner(tmp_path):
    (name,) = make.pictures(tmp_path, 1)
    tasks = [make.studio_task(name, [dict(value=make.percent((1, 1, 5, 5)))])]
    turned = dict(value=make.percent((50, 20, 30, 10), rotation=90))
    tasks[0]['annotations'] += [dict(result=[turned]), dict(result=[], was_cancelled=True)]
    write(tmp_path / 'export.json', [*tasks, dict(data=dict(image='b.jpg'), annotations=[])])
    split = whole(tmp_path)
    assert boxes(split) == [[[40, 20, 50, 50]]]
    assert 'Left out 1 task that nobody has annotated.' in split.notes


def test_label_studio_json_min_repeats_a_box_for_each_of_its_fields(tmp_path):
    (name,) = make.pictures(tmp_path, 1)
    shapes = {'Person': (8, 5, 16, 20), 'Car': (40, 5, 16, 20)}
    label = [make.percent(box, rectanglelabels=[kind]) for kind, box in shapes.items()]
    ids = [make.percent(box, number=7 + n) for n, box in enumerate(shapes.values())]
    task = dict(image=name, label=label, person_id=ids[::-1], annotator=1, annotation_id=4)
    write(tmp_path / 'min.json', [task])
    split = whole(tmp_path)
    assert (boxes(split), split.scenes[0].people) == ([[[8, 5, 24, 25]]], [7])


def test_labelme_joins_the_polygons_of_a_group(tmp_path):
    name, _ = make.pictures(tmp_path, 2)
    parts = [[[5, 5], [20, 5], [9, 30]], [[8, 50], [30, 50], [9, 70]]]
    shapes = [dict(label='person', group_id=1, shape_type='polygon', points=p) for p in parts]
    write(tmp_path / 'frame_000000.json', dict(shapes=shapes, imagePath=f'C:\\old\\{name}'))
    split = whole(tmp_path)
    assert boxes(split) == [[[5, 5, 30, 70]]]
    assert 'Left out 1 image with no annotations: frame_000001.png.' in split.notes
    write(tmp_path / 'frame_000001.json', '{"shapes": [')
    assert 'frame_000001.json: Expecting value' in read_split(tmp_path, 'train').problems[0]


def test_fiftyone_tags_are_subsets(tmp_path):
    make.fiftyone_dataset(tmp_path, WALK, lambda n: ['blurry', 'validation' if n else 'train'])
    assert sizes(tmp_path) == dict(train=1, test=3)


@pytest.mark.parametrize(
    ('row', 'settings', 'track'),
    [
        ('0 .5 .5 .25 .5', '', None),
        ('0 .5 .5 .25 .5 7', '', '7'),
        ('0 .5 .5 .25 .5 0.91', '', None),
        ('0;0,5;0,5;0,25;0,5;0,91;7', '', '7'),
        ('0 .375 .25 .625 .25 .5 .75', '', None),
        ('0 .375 .25 .625 .25 .625 .75 .375 .75 7', '', '7'),
        ('0 .5 .5 .25 .5 .1 .1 2 .9 .9 0', '', None),
        ('0 .5 .5 .25 .5 .1 .1 .9 .9 7', 'kpt_shape: [2, 2]', '7'),
    ],
)
def test_yolo_columns(tmp_path, row, settings, track):
    make.pictures(tmp_path / 'images', 1)
    write(tmp_path / 'labels/frame_000000.txt', row)
    write(tmp_path / 'data.yaml', f'names: [person]\n{settings}')
    split = whole(tmp_path)
    assert boxes(split) == [[[60, 25, 100, 75]]]
    assert [p and p.partition('*/')[2] for p in split.scenes[0].people] == [track]


@pytest.mark.parametrize(
    ('settings', 'expected'),
    [
        ('path: /home/me/set\ntrain: images/a\nval: images/b', dict(train=4, test=2)),
        ('train: [../images/a]\ntest: held.txt', dict(train=5, test=1)),
        ('train: images\nval: images', dict(train=4, test=2)),  # cut by rule
    ],
)
def test_yolo_subsets(tmp_path, settings, expected):
    make.yolo(tmp_path, WALK, 'a')
    make.yolo(tmp_path, WALK[:2], 'b')
    write(tmp_path / 'held.txt', 'data/images/b/frame_000001.png\n')
    write(tmp_path / 'data.yaml', f'names: [person]\n{settings}')
    assert sizes(tmp_path) == expected


def test_darknet_classes_and_pictures_of_nobody(tmp_path):
    make.pictures(tmp_path / 'obj_train_data', 2)
    write(tmp_path / 'obj_train_data/frame_000000.txt', '0 .1 .1 .1 .1\n1 .5 .5 .25 .5')
    with pytest.raises(InputError, match=r'numbers but no names.*--person-class 0'):
        read_dataset(tmp_path)
    assert boxes(whole(tmp_path, person_class=1)) == [[[60, 25, 100, 75]], []]
    write(tmp_path / 'obj.names', 'dog\nperson\n')
    split = whole(tmp_path)
    assert boxes(split) == [[[60, 25, 100, 75]], []]
    assert split.notes[0].startswith('Left out 1 box of other classes: dog (1 box).')


def test_roboflow_names_the_class_that_has_the_boxes(tmp_path):
    content = make.coco(WALK, make.pictures(tmp_path, 4), category='site worker')
    content['categories'].append(dict(id=0, name='people', supercategory='none'))
    write(tmp_path / '_annotations.coco.json', content)
    with pytest.raises(InputError, match=r"\(8 boxes\).*--person-class 'site worker'"):
        read_dataset(tmp_path)
    assert whole(tmp_path, person_class='Site Worker').num_boxes == 8


def mot(root, rows, count=4, first=1):
    make.pictures(root / 'img1', count, '{:06}.jpg', first)
    write(root / 'gt/gt.txt', rows)
    return root


def counts(root, **options):
    return [len(scene.boxes) for scene in whole(root, **options).scenes]


@pytest.mark.parametrize(('rows_from', 'names_from'), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_mot_frames_that_fit_one_way(tmp_path, rows_from, names_from):
    mot(tmp_path, make.mot_rows(WALK, first=rows_from), first=names_from)
    assert tracks(whole(tmp_path)) == true_tracks(WALK)


def test_mot_frames_that_fit_both_ways(tmp_path):
    mot(tmp_path, make.mot_rows(WALK), count=5, first=0)
    with pytest.raises(InputError, match='--first-frame 0 or --first-frame 1'):
        read_dataset(tmp_path)
    assert counts(tmp_path, first_frame=1) == [2, 2, 2, 2, 0]
    assert counts(tmp_path, first_frame=0) == [0, 2, 2, 2, 2]
    write(tmp_path / 'gt/labels.txt', 'person')  # CVAT's, which goes by the names
    assert counts(tmp_path) == [0, 2, 2, 2, 2]


@pytest.mark.parametrize(
    ('ends', 'people'),
    [
        (('1,0,0.8', '1,0,0.8'), ['./1', './2']),
        (('0.9,1,0', '0.8,1,1'), ['./1', './2']),
        (('0,0,-1', '0,0,-1'), ['./1', './2']),
        (('1,1,0.0', '1,1,1.0'), [None, './2']),
        (('0,1,1', '1,1,1'), ['./2']),
        (('1,7,1', '1,1,1'), ['./2']),
        (('1,12.5,3.1,0', '1,-1,-1,-1'), ['./1', './2']),
    ],
)
def test_mot_last_columns(tmp_path, ends, people):
    rows = ''.join(f'1,{track},5,5,20,50,{end}\n' for track, end in enumerate(ends, 1))
    assert whole(mot(tmp_path, rows, 1)).scenes[0].people == people


def test_mot_classes_0_and_1_are_ambiguous(tmp_path):
    mot(tmp_path, '1,1,5,5,20,50,1,0,1\n1,2,5,5,20,50,1,1,1', 1)
    with pytest.raises(InputError, match='--person-class 0'):
        read_dataset(tmp_path)
    assert whole(tmp_path, person_class='0').scenes[0].people == ['./1']


@pytest.mark.parametrize('top', ['sep=,\n', 'My tracks\n\nFrame,ID,X,Y,W,H,Score\n'])
def test_a_trackers_rows_as_a_spreadsheet_saves_them(tmp_path, top):
    make.video(tmp_path / 'walk.mp4', 4)
    rows = make.mot_rows(WALK, '0.9').splitlines()
    write(tmp_path / 'tracks.csv', top + ''.join('"' + r.replace(',', '","') + '"\n' for r in rows))
    assert tracks(whole(tmp_path)) == true_tracks(WALK)


@pytest.mark.parametrize(
    ('header', 'row'),
    [
        ('track_id,frame,x,y,w,h', '7,2,10,20,30,40'),
        (',frame,id,x,y,w,h', '0,2,7,10,20,30,40'),
        ('frame,id,x_center,y_center,width,height', '2,7,25,40,30,40'),
        ('# Frame ID Left Top Right Bottom', '2 7 10 20 40 60'),
        ('frame,id,x,y,w,h,class,conf', '2,7,10,20,30,40,0,0.9'),
        ('frame,id,x,y,w,h,conf,class', '2,7,10,20,30,40,.9,person\n2,8,10,20,30,40,.9,car'),
        ('x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,frame', '10,20,40,60,0,.9,7,2'),
        ('frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z', '2,7,10,20,30,40,1,4,5,0'),
    ],
)
def test_a_header_says_what_the_columns_are(tmp_path, header, row):
    make.video(tmp_path / 'walk.mp4', 4)
    write(tmp_path / 'tracks.csv', f'{header}\n{row}')
    split = whole(tmp_path)
    assert (boxes(split), split.scenes[0].frame.number) == ([[[10, 20, 40, 60]]], 1)
    assert split.scenes[0].people == ['walk.mp4/7']


def test_rows_that_powershell_saved(tmp_path):
    make.video(tmp_path / 'walk.mp4', 4)
    (tmp_path / 'walk.txt').write_text(make.mot_rows(WALK), 'utf-16')
    assert tracks(whole(tmp_path)) == true_tracks(WALK)


def test_accents_stored_apart_from_their_letters(tmp_path):
    make.pictures(tmp_path / 'images', 4, 'cafe\u0301{}.jpg')
    write(tmp_path / 'result.json', make.coco(WALK, [f'caf\xe9{n}.jpg' for n in range(4)]))
    assert whole(tmp_path).num_boxes == 8


@pytest.mark.parametrize(('kind', 'is_people'), [(0, True), (2, False)])
def test_yolos_only_class_has_no_name(tmp_path, kind, is_people):
    make.pictures(tmp_path, 1)
    write(tmp_path / 'frame_000000.txt', f'{kind} .5 .5 .25 .5')
    with nullcontext() if is_people else pytest.raises(InputError, match='--person-class 2'):
        assert whole(tmp_path).num_boxes == 1


def test_two_trackers_on_one_video(tmp_path):
    make.byte_track(tmp_path, WALK)
    write(tmp_path / 'other.txt', make.mot_rows(WALK[:1]))
    with pytest.raises(InputError, match=r'both describe walk\.mp4; choose one with --label-files'):
        read_dataset(tmp_path)
    assert whole(tmp_path, label_files='other.txt').num_boxes == 2


def test_frames_are_saved_only_when_needed(tmp_path, monkeypatch):
    make.byte_track(tmp_path / 'data', WALK * 3)
    (scratch := tmp_path / 'scratch').mkdir()
    monkeypatch.setattr(frames, 'scratch_folder', lambda: scratch)
    test = read_split(tmp_path / 'data', 'test', video_frames=6)
    assert (find_problems(test, keep_frames=False), list(scratch.iterdir())) == ([], [])
    assert read_image(test.scenes[0].path).mean() == pytest.approx(160, abs=4)
    assert sorted(file.name for file in scratch.iterdir()) == ['10.jpg', '8.jpg']
    assert 'Left out 12 boxes to take at most 6 frames of a video (--video-frames).' in test.notes


@pytest.mark.parametrize('seed', range(12))
def test_both_sides_of_a_small_export_have_people_to_tell_apart(tmp_path, seed):
    make.cvat_coco(tmp_path, [{t: (30 * n, 20 * t, 9, 9) for t in range(4)} for n in range(4)])
    dataset = read_dataset(tmp_path, seed=seed)
    assert [len(dataset.split(part).appearances) for part in dataset.parts] == [2, 2]
