# PoPS + Attention: the routed domain's prompts are a weighted sum of its own components.
_base_ = 'pops_swin-t_minibench.py'

model = dict(prompts=dict(type='mmpops.CodaPrompt', num_components=10, own_only=True))
# The components start orthonormal, so far smaller than plain prompts, and need a lower rate.
domain_defaults = dict(optim_wrapper=dict(optimizer=dict(lr=3e-4)), router_lr=3e-2)
