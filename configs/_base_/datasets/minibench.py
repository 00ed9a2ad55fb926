# Three small real domains, each trained and tested at its own size.
_base_ = '../schedules/short.py'

data_root = 'data/minibench'

pretrain = dict(
    data='pretrain',
    train_pipeline=[
        dict(type='LoadImageFromFile'),
        dict(type='RandomResize', scale=(640, 640), ratio_range=(0.5, 1.3), keep_ratio=True),
        dict(type='mmdet.RandomCrop', crop_size=(384, 320), allow_negative_crop=True),
        dict(type='mmdet.YOLOXHSVRandomAug'),
        dict(type='mmdet.RandomFlip', prob=0.5),
        dict(type='PackScene'),
    ],
)
domain_defaults = dict(
    train_pipeline=[
        dict(type='LoadImageFromFile'),
        dict(type='RandomFlip', prob=0.5),
        dict(type='PackScene'),
    ],
)
domains = [
    dict(name='campus', data='campus', test_scale=(480, 384)),
    dict(name='mall', data='mall', test_scale=(640, 360)),
    dict(name='street', data='street', test_scale=(480, 360)),
]
