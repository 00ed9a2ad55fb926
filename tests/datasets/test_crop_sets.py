import cv2
import numpy as np
import pytest
from crop_sets import write_crops
from sklearn.metrics import average_precision_score

from mmpops.cli import main
from mmpops.datasets.check import problems_for_training
from mmpops.datasets.readers import read_dataset, read_split, read_training_data
from mmpops.errors import InputError
from mmpops.evaluation import Results, score


def people_of(split):
    return [scene.people[0] for scene in split.scenes]


def searched(split, query):
    return {split.scenes[n].name for n in np.flatnonzero(query.gallery_mask(len(split.scenes)))}


@pytest.fixture
def market(tmp_path):
    train = ['0002_c1s1_01_00.jpg', '0002_c2s1_02_00.jpg', '0007_c1s1_03_00.jpg.jpg']
    gallery = ['-1_c1s1_1.jpg', '0000_c1s1_1.jpg', '0001_c1s1_2.jpg', '0001_c2s1_2.jpg']
    write_crops(tmp_path / 'bounding_box_train', *train)
    write_crops(tmp_path / 'bounding_box_test', *gallery, '0003_c1s1_2.jpg')
    write_crops(tmp_path / 'query', '0001_c1s1_1.jpg', '0003_c2s1_1.jpg', '0003_c1s1_1.jpg')
    write_crops(tmp_path / 'gt_bbox', '0001_c3s1_1.jpg')
    (tmp_path / 'query/Thumbs.db').touch()
    return tmp_path


def test_a_crop_is_a_scene_with_one_box(market):
    split = read_split(market, 'train')
    assert split.boxes_given and people_of(split) == [2, 2, 7]
    assert split.notes == ['Did not read the folders gt_bbox.']
    assert [scene.camera for scene in split.scenes] == [1, 2, 1]
    assert split.scenes[0].boxes.tolist() == [[0, 0, 8, 16]] and split.scenes[0].size == (8, 16)


def test_markets_gallery_keeps_distractors_but_not_junk_queries_or_the_same_view(market):
    split = read_split(market, 'test')
    first, second = split.queries
    names = ['0000_c1s1_1.jpg', '0001_c2s1_2.jpg', '0003_c1s1_2.jpg']
    assert searched(split, first) == {f'bounding_box_test/{name}' for name in names}
    assert [split.scenes[n].name for n in first.targets] == ['bounding_box_test/0001_c2s1_2.jpg']
    assert len(searched(split, second)) == 4
    assert 'Left out 1 query crop with no match in the gallery.' in split.notes


@pytest.mark.parametrize('excluded', [2, '0002', '2,1', ['0002', 1]])
def test_named_identities_stay_out_of_training(market, excluded):
    assert people_of(read_split(market, 'train', exclude_identities=excluded)) == [7]
    assert len(read_split(market, 'test', exclude_identities=excluded).queries) == 2


def test_without_labels_a_crop_keeps_its_box(market):
    split, _ = read_training_data(market, labelled=False)
    assert split.boxes_given and split.num_boxes == 3 and not split.appearances


def test_a_detector_does_not_train_on_crops(market):
    split = read_split(market, 'train')
    assert 'not scenes' in problems_for_training(split, True)[0]
    assert not problems_for_training(split, True, takes_crops=True)


def test_check_counts_crops_and_names_a_damaged_one(market, capsys):
    assert main(['check', str(market)]) == 0
    assert 'Layout: Market-1501 crops' in capsys.readouterr().out
    (market / 'query/0001_c1s1_1.jpg').write_text('no picture')
    assert main(['check', str(market)]) != 0
    assert '0001_c1s1_1.jpg: cannot identify' in capsys.readouterr().err


def test_a_copy_with_other_folders_types_and_cases_and_no_queries(tmp_path):
    write_crops(tmp_path / 'Train', '0005/0005_C2_f0046985.PNG')
    write_crops(tmp_path / 'Gallery', '1_c1_f1.bmp', '1_c1_f2.bmp', '1_c12_f1.bmp', '2_c1_f1.bmp')
    write_crops(tmp_path / 'Gallery', 'overview.png')
    assert people_of(read_split(tmp_path, 'train')) == [5]
    split = read_split(tmp_path, 'test')
    found = [(query.scene, query.targets.tolist()) for query in split.queries]
    assert found == [(0, [2]), (2, [0, 1])]
    assert 'Gallery/overview.png' in split.notes[0]


@pytest.mark.parametrize('folder', ['', 'bounding_box_train'])
def test_with_no_test_folder_identities_are_held_out(tmp_path, folder):
    write_crops(tmp_path / folder, *(f'{p:04}_c{c}_1.jpg' for p in range(1, 11) for c in (1, 2)))
    train, test = (set(read_split(tmp_path, part).appearances) for part in ('train', 'test'))
    assert (len(train), len(test), len(train | test)) == (7, 3, 10)
    assert set(read_split(tmp_path, 'test', seed=1).appearances) != test


def test_one_camera_and_identity_zero(tmp_path):
    write_crops(tmp_path, 'bounding_box_test/0000_c1_2.jpg', 'query/0000_c1_1.jpg')
    split = read_split(tmp_path, 'test')
    assert split.queries[0].targets.tolist() == [0] and 'same camera count' in split.notes[0]


@pytest.mark.parametrize('size', [(9, 16), (640, 480)])
def test_frames_that_are_named_like_crops_stay_footage(tmp_path, size):
    cv2.imwrite(str(tmp_path / '0412_c1_0001.jpg'), np.zeros((*size, 3), np.uint8))
    assert read_dataset(tmp_path).layout == 'unlabelled footage'


@pytest.mark.parametrize(
    'names, message',
    [
        (['bounding_box_train/anna.jpg'], r'must be named like 0002_c1.*anna\.jpg'),
        (['bounding_box_train/1_c1_1.jpg', 'query/2_c1_1.jpg'], 'no bounding_box_test'),
        (['cam_a/000_45.bmp'], 'has no cam_b'),
    ],
)
def test_a_broken_layout_is_explained(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        read_split(write_crops(tmp_path, *names), 'train')


def test_cuhk03_numbers_its_parts_separately(tmp_path):
    names = ['0000_00.jpg', '0000_04.jpg', '0000_05.jpg', '0001_09.jpg']
    write_crops(tmp_path, *(f'{part}/{name}' for part in ('train', 'val') for name in names))
    train, test = read_split(tmp_path, 'train'), read_split(tmp_path, 'test')
    assert people_of(train) == [0, 0, 0, 1] and not {*train.appearances} & {*test.appearances}
    assert [scene.camera for scene in train.scenes] == ['a', 'a', 'b', 'b']
    assert [searched(test, q) for q in test.queries] == [{'val/0000_05.jpg', 'val/0001_09.jpg'}] * 2


def test_viper_is_halved(tmp_path):
    write_crops(tmp_path, *(f'cam_{c}/{p:03}_45.bmp' for c in 'ab' for p in range(6)))
    train, test = read_split(tmp_path, 'train'), read_split(tmp_path, 'test')
    assert sorted([*train.appearances, *test.appearances]) == list(range(6))
    assert [test.scenes[query.scene].camera for query in test.queries] == ['a'] * 3
    assert searched(test, test.queries[0]) == {f'cam_b/{p:03}_45.bmp' for p in test.appearances}


def test_prids_high_numbers_are_different_people(tmp_path):
    names = (f'single_shot/cam_{c}/person_{p:04}.png' for c in 'ab' for p in (199, 200, 201, 202))
    write_crops(tmp_path, *names)
    train, test = read_split(tmp_path, 'train'), read_split(tmp_path, 'test')
    assert sorted([*train.appearances, *test.appearances]) == [199, 200]
    assert (len(train.scenes), len(test.queries), test.gallery_size) == (2, 1, 3)


def test_scores_equal_the_protocol_worked_from_the_file_names(tmp_path):
    random = np.random.default_rng(0)
    gallery = np.c_[random.integers(-1, 7, 80), random.integers(1, 4, 80)]
    asked = np.c_[random.integers(1, 7, 20), random.integers(1, 4, 20)]
    names = [
        f'{folder}/{person}_c{camera}_{number}.png'
        for folder, rows in (('bounding_box_test', gallery), ('query', asked))
        for number, (person, camera) in enumerate(rows)
    ]
    centres = random.normal(size=(8, 6))[np.r_[gallery[:, 0], asked[:, 0]]]
    embeddings = (centres + random.normal(size=centres.shape)).astype(np.float32)
    precisions, firsts = [], []
    for (person, camera), similarities in zip(asked, embeddings[80:] @ embeddings[:80].T):
        kept = (gallery[:, 0] != -1) & (gallery != (person, camera)).any(1)
        right = gallery[kept, 0] == person
        precisions.append(average_precision_score(right, similarities[kept]))
        firsts.append(right[similarities[kept].argmax()])

    split = read_split(write_crops(tmp_path, *names), 'test')
    queries = embeddings[[names.index(split.scenes[query.scene].name) for query in split.queries]]
    boxes = np.tile([0.0, 0, 8, 16], (100, 1))
    results = Results(np.array(names), np.arange(100), boxes, np.ones(100), embeddings, queries)
    scores = score(split, results)
    assert list(scores) == ['mAP', 'top1', 'top5', 'top10']
    assert (scores['mAP'], scores['top1']) == pytest.approx((np.mean(precisions), np.mean(firsts)))
    with pytest.raises(InputError, match='no detection to score'):
        score(split, results, coco=True)
