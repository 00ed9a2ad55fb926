# Three small real domains, each trained and tested at its own size.
_base_ = '../schedules/short.py'

data_root = 'data/minibench'

pretrain = dict(data='pretrain')
domains = [
    dict(name='campus', data='campus', test_scale=(480, 384)),
    dict(name='mall', data='mall', test_scale=(640, 360)),
    dict(name='street', data='street', test_scale=(480, 360)),
]
