# Campus with labels makes the base, which is then fine-tuned on mall with labels.
_base_ = [
    '../_base_/models/seqnet_r18_light.py',
    '../_base_/schedules/short.py',
    '../_base_/default_runtime.py',
]

data_root = 'data/minibench'
adamw = dict(type='AdamW', weight_decay=0.05)
pretrain = dict(
    data='campus',
    steps=700,
    optim_wrapper=dict(optimizer=dict(adamw, lr=5e-4)),
    train_pipeline=_base_.domain_defaults.train_pipeline,
)
domain_defaults = dict(
    batch_size=2, base_batch_size=2, steps=200, optim_wrapper=dict(optimizer=dict(adamw, lr=2e-4))
)
domains = [dict(name='mall', data='mall', test_scale=(640, 360))]
del adamw
