_base_ = [
    '../_base_/models/seqnet_r50.py',
    '../_base_/schedules/seqnet.py',
    '../_base_/default_runtime.py',
]

data_root = 'data'
domains = [dict(name='cuhk-sysu', data='CUHK-SYSU', queue_size=5000)]
