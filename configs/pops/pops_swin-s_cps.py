_base_ = [
    '../_base_/models/pops_swin-s.py',
    '../_base_/datasets/cps.py',
    '../_base_/default_runtime.py',
]

# The published protocol: each dataset at its own size, and each query embedded once.
testing = dict(resize_first=True, one_space=True)
