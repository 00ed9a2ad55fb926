# What `mmpops demo` runs, on the toy domains that it draws.
_base_ = [
    '../_base_/models/pops_swin-t_light.py',
    '../_base_/schedules/short.py',
    '../_base_/default_runtime.py',
]

data_root = 'work_dirs/demo/toy_data'
model = dict(
    scene_encoder=dict(thumbnail=96),
    roi_head=dict(reid_head=dict(roi_size=(8, 4)), jitter_copies=1),
    train_cfg=dict(rcnn=dict(sampler=dict(num=32))),
    test_cfg=dict(rpn=dict(max_per_img=30)),
)

pretrain = dict(data='pretrain', steps=150, train_pipeline=_base_.domain_defaults.train_pipeline)
domain_defaults = dict(steps=100, test_scale=(224, 112), queue_size=0)
domains = [dict(name=name, data=name) for name in ('park', 'station', 'night')]
default_hooks = dict(logger=dict(interval=25))
