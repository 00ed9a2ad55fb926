# SeqNet's heads for a CPU: fewer and smaller RoIs, and anchors for small people.
_base_ = 'seqnet_r50.py'

model = dict(
    rpn_head=dict(feat_channels=256, anchor_generator=dict(scales=[2, 3, 5, 8], ratios=[2.5])),
    roi_head=dict(bbox_roi_extractor=dict(roi_layer=dict(output_size=(8, 4), aligned=True))),
    train_cfg=dict(
        rpn_proposal=dict(nms_pre=300, max_per_img=100), rcnn=dict(sampler=dict(num=32))
    ),
    test_cfg=dict(rpn=dict(nms_pre=300, max_per_img=50)),
)
