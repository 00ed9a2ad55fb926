# The upper bound: one set of prompts, trained on all domains together.
_base_ = '../pops/pops_swin-t_minibench.py'

model = dict(prompts=dict(type='mmpops.SharedPrompts'), router=None)
domains = [
    dict(
        name='joint',
        data=[domain.data for domain in _base_.domains],
        batch_size=3 * _base_.domain_defaults.batch_size,  # as many images as three stages see
        queue_size=1500,
        test_scale=(640, 384),
    )
]
