# Sequential prompt tuning: every domain trains the same prompts.
_base_ = '../pops/pops_swin-s_cps.py'

model = dict(prompts=dict(type='mmpops.SharedPrompts'), router=None)
