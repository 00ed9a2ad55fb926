# Sequential prompt tuning: every domain trains the same prompts.
_base_ = '../pops/pops_swin-t_minibench.py'

model = dict(prompts=dict(type='mmpops.SharedPrompts'), router=None)
testing = dict(resize_first=True)  # with no router, only the test set can give the size
