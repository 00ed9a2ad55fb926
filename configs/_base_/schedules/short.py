# A few hundred steps a stage. Prompts need a far higher learning rate for that than the paper's.
param_scheduler = [
    dict(type='LinearLR', start_factor=0.05, by_epoch=False, end=20),
    dict(type='CosineAnnealingLR', eta_min_ratio=0.02, by_epoch=False),
]

pretrain = dict(
    batch_size=4,
    base_batch_size=4,
    steps=1600,
    optim_wrapper=dict(optimizer=dict(type='AdamW', lr=1e-3, weight_decay=0.05)),
    param_scheduler=param_scheduler,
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
    batch_size=4,
    base_batch_size=4,
    steps=300,
    optim_wrapper=dict(optimizer=dict(type='Adam', lr=3e-2)),
    param_scheduler=param_scheduler,
    train_pipeline=[
        dict(type='LoadImageFromFile'),
        dict(type='RandomFlip', prob=0.5),
        dict(type='PackScene'),
    ],
)
del param_scheduler
