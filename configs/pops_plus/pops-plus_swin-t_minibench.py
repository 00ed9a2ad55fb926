_base_ = [
    '../_base_/models/pops-plus_swin-t.py',
    '../_base_/datasets/minibench.py',
    '../_base_/default_runtime.py',
]

domain_defaults = dict(optim_wrapper=dict(optimizer=dict(lr=3e-3)))
