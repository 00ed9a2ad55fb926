import shutil

import native_layouts as make
import numpy as np
import pytest

from mmpops.datasets import read_split
from mmpops.datasets.check import find_problems
from mmpops.datasets.readers import read_dataset
from mmpops.errors import InputError

LEFT, RIGHT, WIDE = [10, 20, 70, 170], [200, 100, 290, 300], [260, 10, 310, 130]


def people(split):
    return {scene.name: scene.people for scene in split.scenes}


@pytest.mark.parametrize(
    ('build', 'name'),
    [
        (make.cuhk_sysu, 'CUHK-SYSU'),
        (make.movienet, 'MovieNet-PS'),
        (make.prw, 'PRW'),
        (make.crowdhuman, 'CrowdHuman'),
        (make.coco, 'COCO'),
        (make.mot_sequence, 'MOTChallenge with identities'),
    ],
)
def test_layout_is_recognised_and_sound(tmp_path, build, name):
    assert read_dataset(build(tmp_path)).layout == name
    assert [find_problems(read_split(tmp_path, part)) for part in ('train', 'test')] == [[], []]


def test_cuhk_sysu(tmp_path):
    train = read_split(make.cuhk_sysu(tmp_path), 'train')
    assert people(train) == {
        's1.jpg': [0, 1, None],
        's10.jpg': [None, 0, None],
        's2.jpg': [None] * 3,
    }
    assert train.scenes[0].boxes.tolist() == [LEFT, RIGHT, WIDE]
    test = read_split(tmp_path, 'test')
    first, second = test.queries
    assert [scene.name for scene in test.scenes] == ['s3.jpg', 's4.jpg', 's888.jpg']
    assert (first.scene, first.box.tolist(), first.gallery.tolist()) == (0, RIGHT, [1, 2])
    assert (first.targets.tolist(), first.target_boxes.tolist()) == ([1], [WIDE])
    assert (second.targets.tolist(), second.target_boxes.tolist()) == ([1, 1], [LEFT, RIGHT])


@pytest.mark.parametrize(
    ('gallery', 'scenes'), [(50, [0, 2]), ('occlusion', [0]), ('resolution', [2])]
)
def test_cuhk_sysu_protocols(tmp_path, gallery, scenes):
    split = read_split(make.cuhk_sysu(tmp_path), 'test', gallery=gallery)
    assert [query.scene for query in split.queries] == scenes


def test_an_absent_protocol_or_option_is_named(tmp_path):
    with pytest.raises(InputError, match=r'TestG4000\.mat'):
        read_split(make.cuhk_sysu(tmp_path), 'test', gallery=4000)
    with pytest.raises(InputError, match=r'no option galery \(it has: gallery\)'):
        read_split(tmp_path, 'test', galery=50)


@pytest.mark.parametrize('folders', [('anno_mvn-cs', 'Image/SSM'), ('annotation', 'Image')])
def test_movienet(tmp_path, folders):
    train = read_split(make.movienet(tmp_path, *folders), 'train')
    assert people(train) == {'s1.jpg': [0, 1, None], 's10.jpg': [None, 0, None]}
    assert train.scenes[0].boxes.tolist() == [LEFT, RIGHT, WIDE]
    test = read_split(tmp_path, 'test')
    assert all(scene.path.exists() for scene in test.scenes)
    assert [query.targets.tolist() for query in test.queries] == [[1], [1, 1]]


def test_prw(tmp_path):
    train = read_split(make.prw(tmp_path), 'train')
    assert people(train) == {'c1s1_000001.jpg': [932, None], 'c2s1_000002.jpg': [7, 7]}
    assert train.scenes[1].boxes.tolist() == [RIGHT, LEFT]
    test = read_split(tmp_path, 'test')
    (query,) = test.queries
    assert test.scenes[0].boxes.tolist() == [[0, 10, 95, 211]]
    assert (query.box.tolist(), query.targets.tolist()) == ([0, 10, 93, 211], [1, 2])
    assert [scene.camera for scene in test.scenes] == ['c1', 'c1', 'c2']


@pytest.mark.parametrize(
    'text',
    [
        '\ufeff479\t-2\t10.7\t95\t200.9\tC1S3_000003.JPG\n',
        'id;x;y;w;h;frame\r\n;;;;;\r\n479;-2;10,7;95;200,9;c1s3_000003\r\n',
        '# queries\n"479","-2","10.7","95","200.9","c1s3_000003",\n',
        '  479   -2  10.7 95 200.9 c1s3_000003  ',
    ],
)
def test_prw_queries_as_people_save_them(tmp_path, text):
    (make.prw(tmp_path) / 'query_info.txt').write_bytes(text.encode())
    split = read_split(tmp_path, 'test')
    assert ([q.box.tolist() for q in split.queries], split.problems) == ([[0, 10, 93, 211]], [])


@pytest.mark.parametrize('images', ['Images', 'train/Images', 'CrowdHuman_train'])
def test_crowdhuman(tmp_path, images):
    (scene,) = read_split(make.crowdhuman(tmp_path, images), 'train').scenes
    assert scene.path == tmp_path / images / '1,a.jpg'
    assert scene.boxes.tolist() == [[-20, 30, 80, 930], RIGHT]


def test_coco(tmp_path):
    (scene,) = read_split(make.coco(tmp_path), 'train').scenes
    assert (scene.boxes.tolist(), scene.people) == ([LEFT], [None])


def test_genuine_crowdhuman_record(public_data, tmp_path):
    shutil.copy(public_data / 'protocols/crowdhuman_sample.odgt', tmp_path / 'annotation_val.odgt')
    (scene,) = read_split(tmp_path, 'test').scenes
    assert scene.name == '283554,35288000868e92d4.jpg'
    assert scene.boxes[0].tolist() == [1330, 317, 1748, 1655]


def test_genuine_cuhk_sysu_protocol(public_data):
    split = read_split(public_data / 'protocols/TestG100.mat', 'test')
    first = split.queries[0]
    assert (len(split.queries), len(split.scenes), split.gallery_size) == (2900, 6978, 100)
    assert sum(len(query.targets) for query in split.queries) == 5447
    assert (split.scenes[first.scene].name, first.box.tolist()) == (
        's15538.jpg',
        [488, 90, 576, 340],
    )
    assert all(np.all(q.target_boxes[:, 2:] > q.target_boxes[:, :2]) for q in split.queries)
