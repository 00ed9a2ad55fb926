# SeqNet's input and schedule.
domain_defaults = dict(
    batch_size=5,
    base_batch_size=5,
    epochs=20,
    optim_wrapper=dict(
        optimizer=dict(type='SGD', lr=0.003, momentum=0.9, weight_decay=5e-4),
        clip_grad=dict(max_norm=10),
    ),
    param_scheduler=[
        dict(type='LinearLR', start_factor=0.001, end=1),
        dict(type='MultiStepLR', milestones=[16]),
    ],
    train_pipeline=[
        dict(type='LoadImageFromFile'),
        dict(type='Resize', scale=(1500, 900), keep_ratio=True),
        dict(type='RandomFlip', prob=0.5),
        dict(type='PackScene'),
    ],
    test_scale=(1500, 900),
)
