_base_ = 'daps_r18_minibench-mall.py'

model = dict(parts=dict(clustering=False))
