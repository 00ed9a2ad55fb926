# DualPrompt: shared prompts in stages 1 and 2, and each domain's experts in stages 3 and 4.
_base_ = '../pops/pops_swin-s_cps.py'

model = dict(prompts=dict(type='mmpops.DualPrompt', general_stages=2, top_k=4), router=None)
