# PoPS for a CPU: Swin-T, thumbnail routing, and a detector with a twentieth of the arithmetic.
_base_ = 'pops_swin-s.py'

model = dict(
    backbone=dict(
        arch='tiny',
        drop_path_rate=0.0,
        init_cfg=dict(checkpoint='timm/swin_tiny_patch4_window7_224.ms_in22k_ft_in1k'),
    ),
    scene_encoder=dict(thumbnail=224),
    neck=dict(out_channels=128, strides=(8, 16, 32)),
    rpn_head=dict(
        in_channels=128,
        feat_channels=128,
        num_convs=1,
        anchor_generator=dict(scales=[4, 6], ratios=[1.5, 3], strides=[8, 16, 32]),
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(
            roi_layer=dict(output_size=7), out_channels=128, featmap_strides=[8, 16, 32]
        ),
        bbox_head=dict(
            num_shared_convs=1,
            in_channels=128,
            conv_out_channels=128,
            fc_out_channels=512,
            roi_feat_size=7,
        ),
    ),
    train_cfg=dict(rpn_proposal=dict(nms_pre=300, max_per_img=300)),
    test_cfg=dict(rpn=dict(nms_pre=300, max_per_img=100)),
)
