"""Writes one ground truth as each labelling tool exports it.

A ground truth has, for each frame, each track's box as x, y, width and height.
"""

import json

import numpy as np
from helpers import write_video
from native_layouts import picture

WIDTH, HEIGHT = SIZE = 160, 100
WALK = [{1: (10 + 30 * n, 20, 20, 50), 2: (120 - 30 * n, 40, 16, 40)} for n in range(4)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


def pictures(folder, count, name='frame_{:06}.png', first=0):
    names = [name.format(first + n) for n in range(count)]
    for file in names:
        picture(folder / file, SIZE)
    return names


def video(path, count):
    """Frame ``n`` has the grey level ``20 * n``."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, [np.full((HEIGHT, WIDTH, 3), 20 * n, np.uint8) for n in range(count)])


def boxes_of(truth):
    return [(n, track, box) for n, frame in enumerate(truth) for track, box in frame.items()]


def fractions(box, whole=1):
    return [whole * value / side for value, side in zip(box, SIZE * 2)]


def coco(truth, names, identity=lambda track: {}, category='person', **image):
    return dict(
        categories=[dict(id=1, name=category)],
        images=[
            dict(id=n, file_name=name, width=WIDTH, height=HEIGHT, **image)
            for n, name in enumerate(names)
        ],
        annotations=[
            dict(id=key, image_id=n, category_id=1, bbox=box, **identity(track))
            for key, (n, track, box) in enumerate(boxes_of(truth))
        ],
    )


def cvat_coco(root, truth, subset='default'):
    names = pictures(root / 'images' / subset, len(truth))
    content = coco(truth, names, lambda track: dict(attributes=dict(track_id=track)))
    write(root / f'annotations/instances_{subset}.json', content)


def fiftyone_coco(root, truth):
    names = pictures(root / 'data', len(truth))
    write(root / 'labels.json', coco(truth, names, lambda track: dict(index=track)))


def coco_vid(root, truth):
    names = pictures(root, len(truth), 'walk/img1/{:06}.jpg')
    content = coco(truth, names, lambda track: dict(instance_id=track), video_id=1)
    write(root / 'annotations/cocoformat.json', dict(content, videos=[dict(id=1, name='walk')]))


def xml_box(box, inner='', **attributes):
    x, y, width, height = box
    attributes |= dict(xtl=x, ytl=y, xbr=x + width, ybr=y + height)
    listed = ' '.join(f'{key}="{value}"' for key, value in attributes.items())
    return f'<box {listed}>{inner}</box>\n'


def xml_tracks(truth, frame=lambda n: n, extra=''):
    tracks = {}
    for n, track, box in boxes_of(truth):
        tracks[track] = tracks.get(track, '') + xml_box(box, frame=frame(n), outside=0)
        if n + 1 < len(truth) and track not in truth[n + 1]:
            tracks[track] += xml_box(box, frame=frame(n + 1), outside=1)
    return ''.join(f'<track id="{t}" label="person" {extra}>{b}</track>' for t, b in tracks.items())


def write_xml(root, body, meta=''):
    head = f'<?xml version="1.0"?>\n<annotations><meta>{meta}</meta>\n'
    return write(root / 'annotations.xml', f'{head}{body}</annotations>')


def cvat_images(root, truth):
    body, attribute = '', '<attribute name="track_id">{}</attribute>'
    for name, frame in zip(pictures(root / 'images', len(truth), 'frame_{:06}.PNG'), truth):
        boxes = ''.join(xml_box(b, attribute.format(t), label='person') for t, b in frame.items())
        body += f'<image name="{name[:-4]}" width="{WIDTH}" height="{HEIGHT}">{boxes}</image>'
    write_xml(root, body)


def cvat_tracks(root, truth):
    pictures(root / 'images', len(truth))
    write_xml(root, xml_tracks(truth))


def cvat_tracks_on_video(root, truth):
    video(root / 'walk.mp4', len(truth))
    write_xml(root, xml_tracks(truth))


def mot_rows(truth, end='1,1,1', first=1):
    return ''.join(
        f'{n + first},{track},{",".join(map(str, box))},{end}\n'
        for n, track, box in boxes_of(truth)
    )


def cvat_mot(root, truth):
    pictures(root / 'img1', len(truth))
    write(root / 'gt/gt.txt', mot_rows(truth, '1,2,1.0'))
    write(root / 'gt/labels.txt', 'car\nperson')


def byte_track(root, truth):
    video(root / 'walk.mp4', len(truth))
    write(root / '2027_01_04.txt', mot_rows(truth, '0.87,-1,-1,-1', first=0))


def box_mot(root, truth):
    pictures(root / 'walk/img1', len(truth), '{:06}.jpg', first=1)
    write(root / 'runs/walk.txt', mot_rows(truth, '0.9,0,3').replace(',', ' '))


def yolo_rows(frame, end=' {}'):
    centred = {t: fractions((x + w / 2, y + h / 2, w, h)) for t, (x, y, w, h) in frame.items()}
    return ''.join(f'0 {" ".join(map(str, b))}{end.format(t)}\n' for t, b in centred.items())


def yolo(root, truth, subset='train', name='frame_{:06}.png'):
    write(root / 'data.yaml', 'path: .\ntrain: images/train\nnames:\n  0: person\n')
    for file, frame in zip(pictures(root / 'images' / subset, len(truth), name), truth):
        write((root / 'labels' / subset / file).with_suffix('.txt'), yolo_rows(frame))


def ultralytics_on_video(root, truth):
    video(root / 'walk.mp4', len(truth))
    for n, frame in enumerate(truth, 1):
        write(root / f'labels/walk_{n}.txt', yolo_rows(frame, ' 0.83 {}'))


def labelme(root, truth, name='walk-{:05}.jpg', four_points=False):
    for file, frame in zip(pictures(root, len(truth), name), truth):
        shapes = []
        for track, (x, y, w, h) in frame.items():
            points = [[x + w, y + h], [x, y + h], [x, y], [x + w, y]][:: 1 if four_points else 2]
            shapes.append(
                dict(label='person', group_id=track, shape_type='rectangle', points=points)
            )
        content = dict(shapes=shapes, imagePath=file, imageWidth=WIDTH, imageHeight=HEIGHT)
        write((root / file).with_suffix('.json'), content)


def x_anylabeling(root, truth):
    labelme(root, truth, four_points=True)


def percent(box, **more):
    return dict(zip(('x', 'y', 'width', 'height'), fractions(box, 100)), **more)


def studio_task(address, results):
    return dict(data=dict(media=address), annotations=[dict(result=results)])


def label_studio_images(root, truth):
    tasks = []
    for name, frame in zip(pictures(root / 'photos', len(truth), 'my walk {}.jpg'), truth):
        results = []
        for track, box in frame.items():
            results.append(dict(id=track, value=percent(box, rectanglelabels=['Person'])))
            results.append(dict(id=track, from_name='track_id', value=percent(box, number=track)))
        tasks.append(studio_task(f'/data/upload/3/9f3ab21c-{name.replace(" ", "%20")}', results))
    write(root / 'project-3.json', tasks)


def studio_video(root, count, sequences, **more):
    video(root / 'walk.mp4', count)
    values = [dict(labels=['Person'], sequence=keys, **more) for keys in sequences]
    task = studio_task('/data/upload/3/9f3ab21c-walk.mp4', [dict(value=v) for v in values])
    write(root / 'project-3.json', [task])


def label_studio_video(root, truth):
    tracks = {}
    for n, track, box in boxes_of(truth):
        tracks.setdefault(track, []).append(percent(box, frame=n + 1, enabled=False))
    studio_video(root, len(truth), tracks.values())


def _detections(frame):
    return [dict(label='person', bounding_box=fractions(b), index=t) for t, b in frame.items()]


def fiftyone_detections(root, truth):
    names = pictures(root / 'data', len(truth))
    write(root / 'labels.json', dict(labels={n[:-4]: _detections(f) for n, f in zip(names, truth)}))


def fiftyone_dataset(root, truth, tags=lambda n: []):
    samples = [
        dict(
            filepath=f'data/{name}', tags=tags(n), ground_truth=dict(detections=_detections(frame))
        )
        for n, (name, frame) in enumerate(zip(pictures(root / 'data', len(truth)), truth))
    ]
    write(root / 'samples.json', dict(samples=samples))


WRITERS = (
    cvat_coco, fiftyone_coco, coco_vid, cvat_images, cvat_tracks, cvat_tracks_on_video, cvat_mot,
    byte_track, box_mot, yolo, ultralytics_on_video, labelme, x_anylabeling, label_studio_images,
    label_studio_video, fiftyone_detections, fiftyone_dataset,
)  # fmt: skip
