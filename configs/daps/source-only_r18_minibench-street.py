_base_ = 'daps_r18_minibench-street.py'

model = dict(parts=dict(alignment=False, clustering=False))
