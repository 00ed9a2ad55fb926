# The paper's data: CrowdHuman and COCO, then CUHK-SYSU, PRW and MovieNet-PS.
_base_ = '../schedules/paper.py'

data_root = 'data'


def pipeline(long_side, short_sides):
    return [
        dict(type='LoadImageFromFile'),
        dict(
            type='RandomChoiceResize',
            scales=[(long_side, side) for side in short_sides],
            keep_ratio=True,
            clip_object_border=False,
        ),
        dict(type='RandomFlip', prob=0.5),
        dict(type='PackScene'),
    ]


pretrain = dict(
    data=[
        dict(root='CrowdHuman', origin='annotation_train.odgt and Images/ from crowdhuman.org'),
        dict(root='coco', origin='annotations/ and train2017/ from cocodataset.org'),
    ],
    train_pipeline=pipeline(1333, range(480, 801, 32)),
)
domain_defaults = dict(train_pipeline=pipeline(1333, range(480, 801, 32)), test_scale=(1333, 800))
domains = [
    dict(
        name='cuhk-sysu',
        data=dict(root='CUHK-SYSU', origin="CUHK-SYSU's Image/ and annotation/ (ask its authors)"),
        queue_size=5000,
    ),
    dict(
        name='prw',
        data=dict(root='PRW', origin='the contents of PRW-v16.04.20.zip'),
        queue_size=500,
        param_scheduler=[
            *_base_.domain_defaults.param_scheduler,
            dict(type='MultiStepLR', milestones=[24]),
        ],
    ),
    dict(
        name='movienet-ps',
        data=dict(root='MovieNet-PS', origin="MovieNet-PS's Image/ and annotation/ (from GLCNet)"),
        queue_size=3000,
        batch_size=16,
        base_batch_size=16,
        epochs=14,
        train_pipeline=pipeline(720, (160, 192, 224, 240)),
        test_scale=(720, 240),
    ),
]
del pipeline
