_base_ = [
    '../_base_/models/pops_swin-s.py',
    '../_base_/datasets/cps.py',
    '../_base_/default_runtime.py',
]

testing = dict(resize_first=True)  # the published protocol: each dataset at its own size
