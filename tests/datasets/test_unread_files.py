import os
import shutil

import native_layouts
import pytest
import tool_exports as make
from helpers import run
from tool_exports import WALK, write

from mmpops.datasets import read_split
from mmpops.datasets.readers import read_without_labels
from mmpops.errors import InputError

VOC = '<annotation><object><name>person</name><bndbox/></object></annotation>'


@pytest.mark.parametrize(
    ('name', 'content', 'cause'),
    [
        ('frame_000000.xml', VOC, 'Pascal VOC XML'),
        ('_annotations.csv', 'filename,class,xmin,ymin,xmax,ymax\na.jpg,p,1,2,3,4', 'of boxes'),
        ('frame_000000.txt', '0 10 20 30 40', 'a table of boxes'),
        ('label_2/0.txt', 'Pedestrian 0 0 -0.2 712 143 810 307 1.8 0.4 1.2', 'a table of boxes'),
        ('annotations/default.json', dict(items=[], categories={}), 'Datumaro JSON'),
        ('via.json', {'a.jpg': dict(regions=[dict(shape_attributes={})])}, 'not COCO JSON'),
        ('guesses.json', [dict(image_id=1, bbox=[1, 2, 3, 4])], 'not COCO JSON'),
        ('annotations/a.jpg.mat', 'MATLAB', 'unknown format'),
        ('boxes.txt', 'id x y w h\n1 10 20 30 40', 'a table of boxes'),
        ('labels.7z', 'packed', 'Unpack'),
        ('annotations.xml', '', 'is empty'),
    ],
)
def test_labels_that_are_not_read_stop_the_work(tmp_path, name, content, cause):
    make.pictures(tmp_path, 2)
    make.pictures(tmp_path / 'valid', 1)
    write(tmp_path / name, content)
    with pytest.raises(InputError, match=f'{name}: .*{cause}.*--ignore-labels'):
        read_split(tmp_path, 'train')
    split, videos = read_without_labels(tmp_path)
    assert (len(split.scenes), videos, split.all_boxes_known) == (2, [], False)
    assert split.notes[1] == f'Took no labels from 1 file: {name}.'


@pytest.mark.parametrize(
    ('name', 'content'),
    [
        ('frame_000000.json', [dict(SourceFile='frame_000000.png')]),
        ('frame_000000.png.json', []),
        ('frame_000000.txt', 'A caption.'),
        ('gps.csv', 'second,fix,speed,heading,lat,lon\n1,1,30,90,52.5,13.4'),
        ('frame_000000.txt', ''),
        ('README.txt', 'A box would be x y width height\nMade in 2027'),
        ('photos.tar.gz', 'packed'),
        ('det/det.txt', '1,-1,5,5,20,50,0.9'),
        ('camera.json', dict(zone=dict(polygon=[1, 2, 3, 4]), bbox_head={})),
        ('test.json', None),
        ('gt/gt.txt', None),
    ],
)
def test_other_files_are_named_and_do_no_harm(tmp_path, capsys, name, content):
    make.pictures(tmp_path, 2)
    file = write(tmp_path / name, content)
    if content is None:
        file.unlink()
        os.mkfifo(file)
    status, out, _ = run(capsys, 'check', tmp_path)
    assert status == 0
    assert f'Took no labels from 1 file: {name}.\nAll footage opens. It has no boxes' in out


def test_ignoring_readable_labels_keeps_the_test_split_out(tmp_path):
    make.cvat_coco(tmp_path, WALK)
    split, _ = read_without_labels(tmp_path)
    assert (len(split.scenes), split.num_boxes) == (3, 0)


def test_a_second_format_is_named_and_can_be_chosen(tmp_path):
    make.cvat_coco(tmp_path, WALK)
    make.yolo(tmp_path, WALK[:1], 'default')
    notes = read_split(tmp_path, 'train').notes
    assert any(note.startswith('Did not read labels/default/frame_000000.txt') for note in notes)
    assert read_split(tmp_path, 'train', label_files='labels').num_boxes == 2


def test_a_damaged_subset_is_an_error(tmp_path):
    make.cvat_coco(tmp_path, WALK, 'Train')
    write(tmp_path / 'annotations/instances_Test.json', '{"images": [')
    with pytest.raises(InputError, match=r'instances_Test\.json: Expecting value'):
        read_split(tmp_path, 'train')


@pytest.mark.parametrize('content', ['', '{"ver', '[1, 2]', '{}'])
def test_a_damaged_sidecar_among_good_ones(tmp_path, content):
    make.labelme(tmp_path, WALK)
    write(tmp_path / 'walk-00001.json', content)
    (problem,) = read_split(tmp_path, 'train').problems
    assert 'walk-00001.json: ' in problem


@pytest.mark.parametrize('content', ['\0\0\0', 'no rows'])
def test_a_damaged_yolo_file_does_not_show_nobody(tmp_path, content):
    make.yolo(tmp_path, WALK)
    file = write(tmp_path / 'labels/train/frame_000001.txt', content)
    assert read_split(tmp_path, 'train').problems == [f'{file}: has no rows']


@pytest.mark.parametrize(
    ('images', 'labels'), [('images/{}', 'labels/{}'), ('obj_{}_data', 'obj_{}_data')]
)
@pytest.mark.parametrize('held_out', ['', '0 .5 .5 .25 .5'])
def test_empty_yolo_files_keep_their_subsets(tmp_path, capsys, images, labels, held_out):
    write(tmp_path / 'obj.names', 'person')
    for subset, rows in dict(train='', val=held_out).items():
        make.pictures(tmp_path / images.format(subset), 1)
        write(tmp_path / labels.format(subset) / 'frame_000000.txt', rows)
    split = read_split(tmp_path, 'train')
    assert len(split.scenes) == 1
    assert held_out or any('hold no boxes' in n and 'frame_000000.txt' in n for n in split.notes)
    status, _, error = run(capsys, 'check', tmp_path)
    assert (status, 'the train split has no boxes' in error) == (1, True)


def test_an_empty_fiftyone_export_is_not_bare_footage(tmp_path):
    make.pictures(tmp_path / 'data', 1)
    write(tmp_path / 'labels.json', dict(classes=None, labels=dict(frame_000000=[])))
    assert 'The annotations hold no boxes: labels.json.' in read_split(tmp_path, 'train').notes


def test_a_zip_stops_the_work_only_if_it_holds_labels(tmp_path):
    make.cvat_coco(tmp_path / 'export', WALK)
    make.pictures(footage := tmp_path / 'footage', 2)
    shutil.make_archive(footage / 'photos', 'zip', tmp_path / 'export/images')
    assert read_split(footage, 'train').notes == ['Took no labels from 1 file: photos.zip.']
    shutil.make_archive(footage / 'job_12', 'zip', tmp_path / 'export')
    with pytest.raises(InputError, match=r'job_12\.zip: is an archive.*Unpack'):
        read_split(footage, 'train')


def test_xml_entities_and_python_in_yaml_are_refused(tmp_path):
    write(tmp_path / 'a/x.xml', '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>')
    with pytest.raises(InputError, match='declares XML entities'):
        read_split(tmp_path / 'a', 'train')
    make.yolo(tmp_path / 'b', WALK)
    write(tmp_path / 'b/data.yaml', 'names: !!python/tuple [person]')
    with pytest.raises(InputError, match=r'data\.yaml: could not determine a constructor'):
        read_split(tmp_path / 'b', 'train')


def test_several_crop_sets_are_not_footage(tmp_path):
    for person, site in enumerate('ab', 1):
        make.pictures(tmp_path / site / 'bounding_box_train', 3, f'000{person}_c1s1_{{:06}}_00.jpg')
    with pytest.raises(InputError, match=r'6 crops of 2 identities.*Name the folder'):
        read_split(tmp_path, 'train')


def test_an_incomplete_cuhk_sysu_names_what_it_lacks(tmp_path):
    next(native_layouts.cuhk_sysu(tmp_path).rglob('Images.mat')).unlink()
    with pytest.raises(InputError, match=r'has no annotation/Images\.mat'):
        read_split(tmp_path, 'train')


def test_zero_boxes_are_a_problem(tmp_path, capsys):
    write(tmp_path / 'labels.json', make.coco([], make.pictures(tmp_path, 2)))
    status, _, error = run(capsys, 'check', tmp_path)
    assert (status, 'the train split has no boxes' in error) == (1, True)


def test_check_prints_totals_and_what_was_left_out(tmp_path, capsys):
    native_layouts.mot_sequence(tmp_path)
    status, out, _ = run(capsys, 'check', tmp_path, '--min-visibility', '0.5')
    assert (status, out.replace(' ', '').splitlines()[5][:16]) == (0, '|all|40|66|65|3|')
    for note in (
        'Left out 1 box of other classes: 3 (1 box).',
        'Left out 1 row with 0 in column 7',
        'Gave no identity to 1 box less than 50% visible',
    ):
        assert note in out
