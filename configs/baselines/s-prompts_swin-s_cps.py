# S-Prompts: a domain's own prompts, chosen by the nearest k-means centre.
_base_ = '../pops/pops_swin-s_cps.py'

model = dict(router=dict(_delete_=True, type='mmpops.KMeansRouter', num_centres=4))
