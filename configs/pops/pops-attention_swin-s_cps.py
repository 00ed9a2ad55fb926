# PoPS + Attention: the routed domain's prompts are a weighted sum of its own components.
_base_ = 'pops_swin-s_cps.py'

model = dict(prompts=dict(type='mmpops.CodaPrompt', num_components=10, own_only=True))
