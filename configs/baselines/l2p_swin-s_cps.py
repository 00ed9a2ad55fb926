# L2P: each image takes 4 of 12 shared entries.
_base_ = '../pops/pops_swin-s_cps.py'

model = dict(prompts=dict(type='mmpops.L2P', pool_size=12, top_k=4), router=None)
