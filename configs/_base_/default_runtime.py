default_scope = 'mmpops'
runner_type = 'mmpops.ContinualRunner'

work_dir = None
load_from = None  # a model folder whose base replaces pre-training
resume = False
randomness = dict(seed=0)
domain_order = None  # names from `domains`; by default all, as listed
num_workers = None  # by default, what suits the device
checkpoint_minutes = 5
testing = dict(
    batch_size=8, resize_first=False, one_space=False, controls=True, cbgm=None, show_dir=None
)
auto_scale_lr = dict(enable=False)

default_hooks = dict(
    logger=dict(type='LoggerHook', interval=50, log_metric_by_epoch=False),
    checkpoint=None,  # the runner saves its own
)
custom_hooks = []
env_cfg = dict(dist_cfg=dict(backend='nccl'))
visualizer = dict(type='mmpops.PersonSearchVisualizer', vis_backends=[dict(type='LocalVisBackend')])
log_processor = dict(type='LogProcessor', window_size=50, by_epoch=False)
log_level = 'INFO'
