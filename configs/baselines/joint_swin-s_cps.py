# The upper bound: one set of prompts, trained on all domains together.
_base_ = '../pops/pops_swin-s_cps.py'

model = dict(prompts=dict(type='mmpops.SharedPrompts'), router=None)
domains = [
    dict(
        name='joint',
        data=[domain.data for domain in _base_.domains],
        queue_size=8500,
        epochs=32,
        param_scheduler=[
            *_base_.domain_defaults.param_scheduler,
            dict(type='MultiStepLR', milestones=[16, 24]),
        ],
    )
]
