_base_ = [
    '../_base_/models/pops_swin-t_light.py',
    '../_base_/datasets/minibench.py',
    '../_base_/default_runtime.py',
]
