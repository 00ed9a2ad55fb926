# L2P: each image takes 4 of 12 shared entries.
_base_ = '../pops/pops_swin-t_minibench.py'

model = dict(prompts=dict(type='mmpops.L2P', pool_size=12, top_k=4), router=None)
testing = dict(resize_first=True)  # with no router, only the test set can give the size
