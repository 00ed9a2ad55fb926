_base_ = 'seqnet_light.py'

resnet = dict(depth=18, init_cfg=dict(checkpoint='timm/resnet18.tv_in1k'))
model = dict(
    backbone=resnet,
    rpn_head=dict(in_channels=256),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=256),
        last_stage=resnet,
        bbox_head=dict(in_channels=512),
        reid_head=dict(in_channels=(256, 512)),
    ),
)
del resnet
