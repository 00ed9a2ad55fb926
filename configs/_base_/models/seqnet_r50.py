# SeqNet with the norm-aware embedding, as published.
_base_ = 'faster-rcnn_sampling.py'

weights = dict(type='Pretrained', checkpoint='timm/resnet50.tv_in1k')
coder = dict(type='DeltaXYWHBBoxCoder', target_stds=[0.1, 0.1, 0.2, 0.2])
rpn_nms = dict(nms=dict(type='nms', iou_threshold=0.7), min_bbox_size=1e-3)

model = dict(
    _scope_='mmdet',
    type='mmpops.SeqNet',
    precision='auto',
    weight_by_score=True,
    backbone=dict(type='mmpops.ResNetStages', depth=50, stages=(0, 1, 2), init_cfg=weights),
    rpn_head=dict(
        type='mmpops.FastRPNHead',
        in_channels=1024,
        feat_channels=1024,
        anchor_generator=dict(
            type='AnchorGenerator', scales=[2, 4, 8, 16, 32], ratios=[0.5, 1, 2], strides=[16]
        ),
        bbox_coder=dict(type='DeltaXYWHBBoxCoder', target_stds=[1, 1, 1, 1]),
        loss_cls=dict(type='CrossEntropyLoss', use_sigmoid=True),
        loss_bbox=dict(type='SmoothL1Loss', beta=1 / 9),
    ),
    roi_head=dict(
        type='mmpops.SeqNetRoIHead',
        bbox_roi_extractor=dict(
            type='mmpops.FastRoIExtractor',
            roi_layer=dict(type='RoIAlign', output_size=14, sampling_ratio=2, aligned=False),
            out_channels=1024,
            featmap_strides=[16],
        ),
        last_stage=dict(type='mmpops.ResNetStages', depth=50, stages=(3,), init_cfg=weights),
        bbox_head=dict(
            type='BBoxHead',
            in_channels=2048,
            roi_feat_size=1,
            num_classes=1,
            reg_class_agnostic=True,
            bbox_coder=coder,
            loss_bbox=dict(type='SmoothL1Loss', beta=1.0, loss_weight=10.0),
        ),
        reid_head=dict(
            type='mmpops.NormAwareHead',
            in_channels=(1024, 2048),
            out_channels=256,
            bbox_coder=coder,
            loss_bbox=dict(type='SmoothL1Loss', beta=1.0),
        ),
        loss_reid=dict(type='mmpops.OIMLoss', channels=256, gamma=0.0, keep_past=False),
        final_nms_iou=0.5,
    ),
    train_cfg=dict(
        rpn_proposal=dict(rpn_nms, nms_pre=12000, max_per_img=2000),
    ),
    test_cfg=dict(
        rpn=dict(rpn_nms, nms_pre=6000, max_per_img=300),
        rcnn=dict(score_thr=0.5, nms=dict(type='nms', iou_threshold=0.4), max_per_img=300),
    ),
)
del weights, coder, rpn_nms
