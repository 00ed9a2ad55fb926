# The paper's architecture.
_base_ = 'faster-rcnn_sampling.py'

model = dict(
    _scope_='mmdet',
    type='mmpops.PoPS',
    precision='auto',
    backbone=dict(
        type='mmpops.PromptedSwin',
        arch='small',
        pad_small_map=True,
        drop_path_rate=0.1,
        init_cfg=dict(type='Pretrained', checkpoint='timm/swin_small_patch4_window7_224.ms_in22k'),
    ),
    prompts=dict(type='mmpops.DomainPrompts', length=16, stages=(0, 1, 2, 3), prefix=False),
    scene_encoder=dict(type='mmpops.SceneEncoder', thumbnail=None),
    router=dict(type='mmpops.AttributeMatcher', num_attributes=4, projections=True),
    labeller=dict(type='mmpops.FootageLabeller', zoom=1.5),
    neck=dict(
        type='mmpops.SimpleFPN', in_channels=384, out_channels=256, strides=(4, 8, 16, 32, 64)
    ),
    rpn_head=dict(
        type='mmpops.FastRPNHead',
        in_channels=256,
        feat_channels=256,
        num_convs=2,
        anchor_generator=dict(
            type='AnchorGenerator', scales=[8], ratios=[0.5, 1, 2], strides=[4, 8, 16, 32, 64]
        ),
        bbox_coder=dict(type='DeltaXYWHBBoxCoder', target_stds=[1, 1, 1, 1]),
        loss_cls=dict(type='CrossEntropyLoss', use_sigmoid=True),
        loss_bbox=dict(type='L1Loss'),
    ),
    roi_head=dict(
        type='mmpops.PersonSearchRoIHead',
        bbox_roi_extractor=dict(
            type='mmpops.FastRoIExtractor',
            roi_layer=dict(type='RoIAlign', output_size=14, sampling_ratio=0),
            out_channels=256,
            featmap_strides=[4, 8, 16, 32],
        ),
        bbox_head=dict(
            type='ConvFCBBoxHead',
            num_shared_convs=4,
            num_shared_fcs=1,
            in_channels=256,
            conv_out_channels=256,
            fc_out_channels=1024,
            norm_cfg=dict(type='mmpops.ChannelNorm', eps=1e-6),
            roi_feat_size=14,
            num_classes=1,
            bbox_coder=dict(type='DeltaXYWHBBoxCoder', target_stds=[0.1, 0.1, 0.2, 0.2]),
            loss_cls=dict(type='CrossEntropyLoss'),
            loss_bbox=dict(type='L1Loss'),
        ),
        reid_head=dict(type='mmpops.SwinStageReIDHead', roi_size=14),
        loss_reid=dict(type='mmpops.OIMLoss', channels=768),
        jitter_copies=4,
    ),
    train_cfg=dict(
        rpn_proposal=dict(
            nms_pre=2000, max_per_img=1000, nms=dict(type='nms', iou_threshold=0.7), min_bbox_size=0
        ),
    ),
    test_cfg=dict(
        rpn=dict(
            nms_pre=1000, max_per_img=300, nms=dict(type='nms', iou_threshold=0.7), min_bbox_size=0
        ),
        rcnn=dict(score_thr=0.5, nms=dict(type='nms', iou_threshold=0.4), max_per_img=100),
    ),
)
