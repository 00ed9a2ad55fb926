_base_ = '../_base_/default_runtime.py'

runner_type = 'mmpops.EmbedderRunner'
data = dict(root='data/Market-1501-v15.09.15')

model = dict(
    type='IdentityLearner',
    embedder=dict(
        type='CropEmbedder',
        input_size=(128, 64),
        backbone=dict(
            type='CropResNet',
            depth=18,
            init_cfg=dict(type='Pretrained', checkpoint='timm/resnet18.tv_in1k'),
        ),
    ),
)

training = dict(
    steps=5000,
    batch_size=64,
    shots=4,  # crops of each identity in a batch
    optim_wrapper=dict(optimizer=dict(type='AdamW', lr=8e-4, weight_decay=0.1)),
    param_scheduler=dict(type='OneCycleLR', eta_max=8e-4, pct_start=0.15, by_epoch=False),
    train_pipeline=[
        dict(type='RandomFlip', prob=0.5),
        dict(type='JitterCrop', prob=0.8),
        dict(type='RelightCrop', prob=0.5),
        dict(type='HidePartOfCrop', prob=0.4),
        dict(type='DegradeCrop', prob=0.3),
    ],
)
