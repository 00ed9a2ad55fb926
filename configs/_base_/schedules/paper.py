# The paper's schedules. A batch size counts all GPUs.
warm_up = dict(type='LinearLR', start_factor=0.001, by_epoch=False, end=1000)

pretrain = dict(
    batch_size=16,
    base_batch_size=16,
    epochs=36,
    optim_wrapper=dict(optimizer=dict(type='AdamW', lr=1e-4, weight_decay=0.01)),
    param_scheduler=[warm_up, dict(type='MultiStepLR', milestones=[20])],
)
domain_defaults = dict(
    batch_size=8,
    base_batch_size=8,
    epochs=28,
    optim_wrapper=dict(optimizer=dict(type='Adam', lr=3e-4)),
    param_scheduler=[warm_up],
)
del warm_up
