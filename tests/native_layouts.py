"""Small datasets in each native layout, with the quirks of the real files."""

import json

import numpy as np
from PIL import Image
from scipy.io import savemat

SIZE = (320, 304)
LEFT, RIGHT = (10, 20, 60, 150), (200, 100, 90, 200)  # RIGHT overflows uint8 when added up
WIDE = (260, 10, 50, 120)  # needs uint16


def picture(path, size=SIZE):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(len(str(path.name))).integers(0, 255, (8, 8, 3), np.uint8)
    Image.fromarray(noise).resize(size).save(path)


def write_mat(path, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, variables)


def packed(box):
    return np.array([box], np.uint8 if max(box) < 256 else np.uint16)


def struct(fields, rows):
    array = np.empty((1, len(rows)), [(field, object) for field in fields.split()])
    for index, row in enumerate(rows):
        array[0, index] = tuple(row)
    return array


def cell(rows):
    array = np.empty((len(rows), len(rows[0])), object)
    for index in np.ndindex(array.shape):
        array[index] = rows[index[0]][index[1]]
    return array


def _protocol(queries, empty):
    def entry(name, box=None):
        return (name, empty, empty) if box is None else (name, packed(box), 0)

    return struct(
        'Query Gallery',
        [
            (
                struct('imname idlocate ishard idname', [(*entry(*query), 'p1')]),
                struct('imname idlocate ishard', [entry(*item) for item in gallery]),
            )
            for query, gallery in queries
        ],
    )


_TRAIN = [[('s1.jpg', LEFT), ('s10.jpg', RIGHT)], [('s1.jpg', RIGHT), ('s10.jpg', (1, 1, 5, 5))]]
_POOL = ['s3.jpg', 's4.jpg', 's888.jpg']
_QUERIES = [
    (('s3.jpg', RIGHT), [('s4.jpg', WIDE), ('s888.jpg',)]),
    (('s888.jpg', LEFT), [('s4.jpg', LEFT), ('s4.jpg', RIGHT)]),
]


def _sysu_images(folder):
    names = ['s1.jpg', 's2.jpg', 's10.jpg', *_POOL]
    for name in names:
        picture(folder / name)
    boxes = [LEFT, RIGHT, WIDE, (5, 5, 0, 10)]
    return [(name, 4, struct('idlocate ishard', [(packed(b), 0) for b in boxes])) for name in names]


def cuhk_sysu(root):
    folder = root / 'dataset/annotation'
    images = _sysu_images(root / 'dataset/Image/SSM')
    write_mat(folder / 'Images.mat', Img=struct('imname nAppear box', images))
    write_mat(folder / 'pool.mat', pool=cell([[name] for name in _POOL]))
    people = [
        struct('imname idlocate ishard', [(name, packed(box), 0) for name, box in seen])
        for seen in _TRAIN
    ]
    train = cell([[struct('idname nAppear scene', [('p7', 2, seen)])] for seen in people])
    write_mat(folder / 'test/train_test/Train.mat', Train=train)
    empty = np.zeros((1, 0))
    for size in (50, 100):
        table = {f'TestG{size}': _protocol(_QUERIES, empty)}
        write_mat(folder / f'test/train_test/TestG{size}.mat', **table)
    write_mat(folder / 'test/subset/Occlusion.mat', Occlusion1=_protocol(_QUERIES[:1], empty))
    write_mat(folder / 'test/subset/Resolution.mat', Test_Size=_protocol(_QUERIES[1:], empty))
    return root


def movienet(root, folder='anno_mvn-cs', images='Image'):
    folder = root / folder
    write_mat(folder / 'Images.mat', Img=cell(_sysu_images(root / images)))
    write_mat(folder / 'pool_2000.mat', pool=np.array(_POOL))  # a padded character matrix
    people = [cell([(name, np.array([box], float), 0) for name, box in seen]) for seen in _TRAIN]
    write_mat(folder / 'test/train_test/Train_app10.mat', Train=cell([('p', 2, s) for s in people]))
    write_mat(
        folder / 'test/train_test/TestG2000.mat', TestG2000=_protocol(_QUERIES, np.zeros((0, 0)))
    )
    return root


def prw(root):
    frames = {
        'c1s1_000001': ('box_new', np.array([[932, *LEFT], [-2, *RIGHT]], float)),
        'c2s1_000002': ('anno_file', np.array([[7, *RIGHT], [7, *LEFT]], np.uint8)),
        'c1s3_000003': ('anno_previous', np.array([[479, -2, 10.7, 95, 200.9]])),
        'c1s3_000004': ('box_new', np.array([[479, *LEFT], [7, *RIGHT]], float)),
        'c2s3_000005': ('box_new', np.array([[479, *RIGHT]], float)),
    }
    for name, (key, table) in frames.items():
        picture(root / f'frames/{name}.jpg')
        write_mat(root / f'annotations/{name}.jpg.mat', **{key: table})
    names = [[name] for name in frames]
    write_mat(root / 'frame_train.mat', img_index_train=cell(names[:2]))
    write_mat(root / 'frame_test.mat', img_index_test=cell(names[2:]))
    (root / 'query_info.txt').write_bytes(b'479 -2 10.7 95 200.9 c1s3_000003\r\n\r\n')
    return root


def crowdhuman(root, images='Images'):
    boxes = [
        dict(tag='person', fbox=[-20, 30, 100, 900], extra=dict(box_id=0)),
        dict(tag='person', fbox=RIGHT, head_attr=dict(ignore=1)),
        dict(tag='person', fbox=LEFT, extra=dict(ignore=1)),
        dict(tag='mask', fbox=LEFT, extra=dict(ignore=1)),
    ]
    records = [dict(ID='1,a', gtboxes=boxes), dict(ID='2,b', gtboxes=boxes[2:])]
    for record in records:
        picture(root / images / f'{record["ID"]}.jpg')
    (root / 'annotation_train.odgt').write_text('\n'.join(map(json.dumps, records)) + '\n')
    return root


def coco(root):
    images = [dict(id=n, file_name=f'{n}.jpg', width=SIZE[0], height=SIZE[1]) for n in (1, 2)]
    annotations = [
        dict(id=1, image_id=1, category_id=1, bbox=LEFT, iscrowd=0, segmentation=[[1, 2, 3, 4]]),
        dict(id=2, image_id=1, category_id=1, bbox=RIGHT, iscrowd=1),
        dict(id=3, image_id=1, category_id=1, bbox=(9, 9, 4, 0), iscrowd=0),
        dict(id=4, image_id=2, category_id=18, bbox=LEFT, iscrowd=0),
    ]
    categories = [dict(id=1, name='person'), dict(id=18, name='dog')]
    for image in images:
        picture(root / 'train2017' / image['file_name'])
    (root / 'annotations').mkdir()
    content = dict(images=images, annotations=annotations, categories=categories)
    (root / 'annotations/instances_train2017.json').write_text(json.dumps(content))
    return root


def mot_sequence(root, frames=40, name='{:06}.jpg', first=1):
    """Two frames a second. Track 1 walks early, track 2 late, and track 3 throughout."""
    spans = {1: range(1, 15), 2: range(30, frames + 1), 3: range(1, frames + 1)}
    rows = [f'{f},{t},{6 * f},{30 * t},20,50,1,1,0.9' for t, span in spans.items() for f in span]
    rows += ['1,4,5,5,20,50,0,1,1', '1,5,5,5,20,50,1,3,1', '1,6,-5,200,20,50,1,1,0']
    for frame in range(frames):
        picture(root / 'img1' / name.format(frame + first))
    (root / 'gt').mkdir()
    (root / 'gt/gt.txt').write_text('\n'.join(rows) + '\n')
    (root / 'seqinfo.ini').write_text(
        '[Sequence]\nname=walk\nimDir=img1\nframeRate=2\nimWidth=320\nimHeight=304\nimExt=.jpg\n'
    )
    return root
