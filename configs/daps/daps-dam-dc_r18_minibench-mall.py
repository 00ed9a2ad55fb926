_base_ = 'daps_r18_minibench-mall.py'

model = dict(parts=dict(hard_cases=False, target_detection=False))
