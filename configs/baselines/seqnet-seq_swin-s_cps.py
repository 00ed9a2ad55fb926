# SeqNet on a Swin, fine-tuned on each domain in turn, with no prompts and no pre-training.
_base_ = [
    '../_base_/models/seqnet_r50.py',
    '../_base_/datasets/cps.py',
    '../_base_/default_runtime.py',
]

swin = dict(
    _delete_=True,
    arch='small',
    pad_small_map=True,
    init_cfg=dict(type='Pretrained', checkpoint='timm/swin_small_patch4_window7_224.ms_in22k'),
)
model = dict(
    backbone=dict(swin, type='mmpops.PromptedSwin', frozen=False),
    rpn_head=dict(in_channels=384, feat_channels=384),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=384),
        last_stage=dict(swin, type='mmpops.SwinLastStage'),
        bbox_head=dict(in_channels=768),
        reid_head=dict(in_channels=(384, 768)),
    ),
)
del swin
pretrain = None
domain_defaults = dict(optim_wrapper=dict(optimizer=dict(type='AdamW', lr=1e-4, weight_decay=0.05)))
testing = dict(resize_first=True)
