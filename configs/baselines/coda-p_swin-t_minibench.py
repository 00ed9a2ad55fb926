# CODA-P: a weighted sum over the components of all domains.
_base_ = '../pops/pops_swin-t_minibench.py'

model = dict(prompts=dict(type='mmpops.CodaPrompt', num_components=10), router=None)
testing = dict(resize_first=True)  # with no router, only the test set can give the size
# The components start orthonormal, so far smaller than plain prompts, and need a lower rate.
domain_defaults = dict(optim_wrapper=dict(optimizer=dict(lr=3e-4)))
