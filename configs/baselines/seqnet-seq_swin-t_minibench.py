_base_ = [
    '../_base_/models/seqnet_light.py',
    '../_base_/datasets/minibench.py',
    '../_base_/default_runtime.py',
]

swin = dict(
    _delete_=True,
    arch='tiny',
    pad_small_map=True,
    init_cfg=dict(
        type='Pretrained', checkpoint='timm/swin_tiny_patch4_window7_224.ms_in22k_ft_in1k'
    ),
)
model = dict(
    backbone=dict(swin, type='mmpops.PromptedSwin', frozen=False),
    rpn_head=dict(in_channels=384),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=384),
        last_stage=dict(swin, type='mmpops.SwinLastStage'),
        bbox_head=dict(in_channels=768),
        reid_head=dict(in_channels=(384, 768)),
    ),
)
del swin
adamw = dict(optimizer=dict(type='AdamW', lr=2e-4, weight_decay=0.05))
pretrain = dict(steps=300, optim_wrapper=adamw)
domain_defaults = dict(optim_wrapper=adamw)
testing = dict(resize_first=True)
del adamw
