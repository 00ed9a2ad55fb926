# What `mmpops learn` starts from. It fills in the data, the input size and the number of steps.
_base_ = [
    '../_base_/models/pops-plus_swin-t.py',
    '../_base_/schedules/short.py',
    '../_base_/default_runtime.py',
]

domain_defaults = dict(
    router_lr=3e-2,
    train_pipeline=[
        dict(type='LoadImageFromFile'),
        dict(type='Resize', scale=None, keep_ratio=True),
        dict(type='RandomFlip', prob=0.5),
        dict(type='PackScene'),
    ],
)
checkpoint_minutes = 1
default_hooks = dict(logger=dict(interval=100))
