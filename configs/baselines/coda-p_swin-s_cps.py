# CODA-P: a weighted sum over the components of all domains.
_base_ = '../pops/pops_swin-s_cps.py'

model = dict(prompts=dict(type='mmpops.CodaPrompt', num_components=10), router=None)
