# The published model, fine-tuned on the minibench's domains in turn. It needs a GPU.
_base_ = [
    '../_base_/models/seqnet_r50.py',
    '../_base_/schedules/seqnet.py',
    '../_base_/default_runtime.py',
]

data_root = 'data/minibench'
domains = [dict(name=name, data=name) for name in ('campus', 'mall', 'street')]
