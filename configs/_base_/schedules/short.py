# A few hundred steps a stage. Prompts need a far higher learning rate for that than the paper's.
param_scheduler = [
    dict(type='LinearLR', start_factor=0.05, by_epoch=False, end=20),
    dict(type='CosineAnnealingLR', eta_min_ratio=0.02, by_epoch=False),
]

pretrain = dict(
    batch_size=4,
    steps=1600,
    optim_wrapper=dict(optimizer=dict(type='AdamW', lr=1e-3, weight_decay=0.05)),
    param_scheduler=param_scheduler,
)
domain_defaults = dict(
    batch_size=4,
    steps=300,
    optim_wrapper=dict(optimizer=dict(type='Adam', lr=3e-2)),
    param_scheduler=param_scheduler,
)
del param_scheduler
