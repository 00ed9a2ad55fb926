import json

import native_layouts as make
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mmpops.datasets import Scene, Split, read_split
from mmpops.datasets.check import find_problems
from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.splitting import cut, make_queries
from mmpops.errors import InputError


def contents(split):
    scenes = [(s.name, s.boxes.tolist(), s.people, s.size, s.time) for s in split.scenes]
    return scenes, [(q.scene, q.targets.tolist()) for q in split.queries], split.problems


def own_json(identities=('ann', 1_000_000, -1, 'ann')):
    return dict(
        images=[dict(id=n, file_name=f'cam/{n}.jpg', width=320, height=304) for n in (1, 2)],
        annotations=[
            dict(id=n, image_id=1 + n // 2, category_id=5, bbox=[50 * n, 9, 30, 80], person_id=p)
            for n, p in enumerate(identities)
        ],
        categories=[dict(id=5, name='pedestrian')],
        queries=[dict(annotation_id=0)],
    )


def write(root, content, name='test.json'):
    for number in (1, 2):
        make.picture(root / f'images/cam/{number}.jpg')
    (root / name).write_bytes(
        content if isinstance(content, bytes) else json.dumps(content).encode()
    )
    return root


def test_identities_may_be_strings_or_sparse(tmp_path):
    split = read_split(write(tmp_path, own_json()), 'test')
    assert [scene.people for scene in split.scenes] == [['ann', 1_000_000], [None, 'ann']]
    assert split.queries[0].target_boxes.tolist() == [[150, 9, 180, 89]]
    dataset = PersonSearchDataset([split, split])
    assert dataset.num_identities == 4
    assert [item['gt_instances_ids'].tolist() for item in dataset] == [
        [0, 1],
        [-1, 0],
        [2, 3],
        [-1, 2],
    ]


@pytest.mark.parametrize(
    'resave',
    [
        lambda text: b'\xef\xbb\xbf' + text.replace('\n', '\r\n\r\n').encode(),
        lambda text: text.encode('utf-16'),
        lambda text: text.replace('person_id', 'Person_ID').replace('pedes', 'Pedes').encode(),
        lambda text: text.replace('cam/', 'images\\\\cam\\\\').encode(),
        lambda text: (
            text.replace('"image_id": 1', '"image_id": "1"').replace('-1', '"-1"').encode()
        ),
        lambda text: text.replace('1000000', '1e6').replace('-1', 'NaN').encode(),
    ],
)
def test_json_as_people_save_it(tmp_path, resave):
    clean = contents(read_split(write(tmp_path, own_json()), 'test'))
    write(tmp_path, resave(json.dumps(own_json(), indent=1)))
    assert contents(read_split(tmp_path, 'test')) == clean


@pytest.mark.parametrize(
    ('content', 'cause'),
    [
        (b'{"images": [', 'line 1 column 13'),
        (b'[]', 'not COCO JSON'),
        (dict(own_json(), categories=[dict(id=5, name='car')]), 'no category is named person'),
    ],
)
def test_unusable_json_names_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf'test\.json: .*{cause}'):
        read_split(write(tmp_path, content), 'test')


def test_all_problems_are_listed_at_once(tmp_path):
    content = own_json()
    content['images'] += [dict(id=n, file_name=f'{n}.jpg') for n in (3, 4)] + [dict(id=5)]
    content['images'][1]['width'] = 640
    content['annotations'][0]['bbox'] = [400, 9, 30, 80]
    content['annotations'][2]['bbox'] = [5, 5, 0, 9]
    content['annotations'] += [dict(id=8, image_id=77, bbox=[1, 1, 1, 1])]
    content['queries'] += [dict(annotation_id=1), dict(annotation_id=99)]
    write(tmp_path, content)
    (tmp_path / 'images/3.jpg').write_bytes((tmp_path / 'images/cam/1.jpg').read_bytes()[:2000])
    problems = find_problems(read_split(tmp_path, 'test'))
    expected = [
        "images[4]: 'file_name' is missing",
        'annotations[4]: there is no image with id 77',
        'queries[2]: there is no person annotation with id 99',
        'cam/2.jpg: the box [5, 5, 0, 9] is empty',
        'query 1 in cam/1.jpg: has no match in its gallery',
        'cam/1.jpg: the box [400, 9, 30, 80] lies outside the image',
        'cam/2.jpg: the image is 320 x 304, but is annotated as 640 x 304',
        '3.jpg: the image is unreadable',
        '4.jpg: the image is missing',
    ]
    assert len(problems) == len(expected)
    for problem, start in zip(problems, expected):
        assert problem.startswith(f'{tmp_path / "test.json"}: {start}')


def test_size_is_checked_as_the_loader_turns_the_picture(tmp_path):
    write(tmp_path, own_json())
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new('RGB', (304, 320)).save(tmp_path / 'images/cam/1.jpg', exif=exif)
    split = read_split(tmp_path, 'test')
    assert find_problems(split) == []
    loaded = PersonSearchDataset([split], pipeline=[dict(type='LoadImageFromFile')])[0]
    assert loaded['img'].shape == (304, 320, 3)


def test_a_bare_folder_is_unlabelled_data(tmp_path):
    for name in ('b/10.JPG', 'b/9.png', 'a.webp', '.thumbnails/a.jpg'):
        make.picture(tmp_path / name)
    split = read_split(tmp_path, 'train')
    assert [scene.name for scene in split.scenes] == ['a.webp', 'b/9.png', 'b/10.JPG']
    assert not split.all_boxes_known


def test_mot_is_cut_in_time(tmp_path):
    for detector in ('DPM', 'FRCNN'):
        make.mot_sequence(tmp_path / f'train/MOT17-02-{detector}')
    train, test = (read_split(tmp_path, part) for part in ('train', 'test'))
    assert (len(train.scenes), len(test.scenes)) == (28, 12)
    assert train.scenes[0].boxes.tolist() == [[6, 30, 26, 80], [6, 90, 26, 140], [-5, 200, 15, 250]]
    assert train.scenes[0].people[::2] == ['train/MOT17-02-DPM/1', None]
    assert test.queries
    for query in test.queries:
        searched = np.flatnonzero(query.gallery_mask(12))
        assert abs(searched - query.scene).min() == 3  # more than a second away


def test_cvat_export(tmp_path):
    make.mot_sequence(tmp_path, name='frame_{:06}.PNG', first=0)
    (tmp_path / 'seqinfo.ini').unlink()
    (tmp_path / 'gt/labels.txt').write_text('car\nbike\nPerson\n')
    first = read_split(tmp_path, 'train').scenes[0]
    assert (first.name, first.boxes.tolist()) == ('img1/frame_000000.PNG', [[5, 5, 25, 55]])


@pytest.mark.parametrize(
    ('file', 'resave'),
    [
        ('gt/gt.txt', lambda text: '\ufeff' + text.replace('\n', '\r\n\r\n')),
        ('gt/gt.txt', lambda text: text.replace(',', ';').replace('.', ',') + ';;;;\n'),
        ('gt/gt.txt', lambda text: 'frame\tid\tx\ty\tw\th\n' + text.replace(',', '\t')),
        ('gt/gt.txt', lambda text: text.replace(',', ' ')),
        ('seqinfo.ini', lambda text: '\ufeff' + text.upper().replace('\n', '\r\n\r\n ')),
        ('seqinfo.ini', lambda text: text.replace('=', ' : ')),
    ],
)
def test_mot_as_people_save_it(tmp_path, file, resave):
    clean = contents(read_split(make.mot_sequence(tmp_path), 'test'))
    (tmp_path / file).write_bytes(resave((tmp_path / file).read_text()).encode())
    assert contents(read_split(tmp_path, 'test')) == clean


def test_bad_mot_rows_name_their_line(tmp_path):
    file = make.mot_sequence(tmp_path) / 'gt/gt.txt'
    file.write_text('1,1,5,5,20,50\n\n1,2,5,five,20,50\n1,2,3\n99,1,5,5,20,50\n')
    causes = [problem.split('gt.txt: ')[1] for problem in read_split(tmp_path, 'train').problems]
    assert causes[0] == "line 3: 'five' is not a number"
    assert causes[1].startswith('line 4: has 3 fields')
    assert causes[2].endswith('has no image for frame 99')


def walkers(cast, step):
    boxes = [np.tile([step * n, 0.0, step * n + 20, 50], (len(p), 1)) for n, p in enumerate(cast)]
    return Split('x', [Scene(f'{n}.jpg', 'x', boxes[n], list(p)) for n, p in enumerate(cast)])


@given(st.lists(st.sets(st.integers(0, 6), min_size=1), min_size=2, max_size=25), st.randoms())
def test_a_made_split_shares_nothing_and_ignores_record_order(cast, random):
    whole = walkers(cast, 30)
    train, test = cut(whole, 'train'), cut(whole, 'test')
    assert not train.appearances.keys() & test.appearances.keys()
    assert train.appearances.keys() | test.appearances.keys() == whole.appearances.keys()
    assert [s.name for s in train.scenes + test.scenes] == [s.name for s in whole.scenes]
    shuffled = cut(Split('x', random.sample(whole.scenes, len(cast))), 'test')
    for split in (test, shuffled):
        split.queries = make_queries(split)
    assert contents(shuffled) == contents(test)
    assert all(len(query.targets) for query in test.queries)


def test_frames_in_which_the_person_has_not_moved_are_left_out():
    assert make_queries(walkers([['a']] * 9, step=0)) == []
    queries = make_queries(walkers([['a']] * 9, step=5))  # IoU 0.6 with the next, 0.33 beyond
    assert len(queries) == 3
    for query in queries:
        assert query.targets.tolist() == [n for n in range(9) if abs(n - query.scene) > 1]


def test_an_empty_export_is_a_problem(tmp_path):
    (make.mot_sequence(tmp_path) / 'gt/gt.txt').write_text('\n')
    assert read_split(tmp_path, 'train').problems == [f'{tmp_path}/gt/gt.txt: has no rows']


def test_a_camera_is_one_in_any_letter_case(tmp_path):
    content = own_json()
    for image, camera in zip(content['images'], ('Gate', 'gate ')):
        image['camera_id'] = camera
    assert {scene.camera for scene in read_split(write(tmp_path, content), 'test').scenes} == {
        'gate'
    }


def test_plain_detection_reads_the_classes_that_it_names(tmp_path):
    content = dict(own_json(), queries=[])
    content['categories'] += [dict(id=6, name=' Car'), dict(id=7, name='bus')]
    for annotation, category in zip(content['annotations'], (7, 6, 5, 7)):
        annotation['category_id'] = category
    write(tmp_path, content)
    dataset = PersonSearchDataset([read_split(tmp_path, 'test', classes=('car', 'bus'))])
    assert [item['gt_bboxes_labels'].tolist() for item in dataset] == [[1, 0], [1]]
    assert dataset.metainfo['classes'] == ('car', 'bus')
    with pytest.raises(InputError, match='no category is named tram'):
        read_split(tmp_path, 'test', classes=['tram'])


@pytest.mark.parametrize('name', ['1.jpg.json', '._train.json'])
def test_a_sidecar_is_not_an_annotation(tmp_path, name):
    write(tmp_path, dict(title='1.jpg', imageViews=3), name)
    assert len(read_split(tmp_path, 'train').scenes) == 2
    write(tmp_path, dict(own_json(), queries=[]), 'train.json')
    assert [len(read_split(tmp_path, part).scenes) for part in ('train', 'test')] == [1, 1]


@pytest.mark.parametrize('content', [b'', b'{"info": ', b'[]'])
def test_a_failed_export_is_not_taken_for_a_sidecar(tmp_path, content):
    with pytest.raises(InputError, match=r'labels\.json'):
        read_split(write(tmp_path, content, 'labels.json'), 'train')
