# DualPrompt: shared prompts in stages 1 and 2, and each domain's experts in stages 3 and 4.
_base_ = '../pops/pops_swin-t_minibench.py'

model = dict(prompts=dict(type='mmpops.DualPrompt', general_stages=2, top_k=4), router=None)
testing = dict(resize_first=True)  # with no router, only the test set can give the size
