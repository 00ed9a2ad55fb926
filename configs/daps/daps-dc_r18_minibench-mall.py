_base_ = 'daps_r18_minibench-mall.py'

model = dict(parts=dict(alignment=False, hard_cases=False, target_detection=False))
