# The settings of the authors' released code.
_base_ = '../seqnet/seqnet_r50_cuhk-sysu.py'

model = dict(
    type='mmpops.DAPS',
    parts=dict(alignment=True, clustering=True, hard_cases=True, target_detection=True),
    alignment=dict(type='mmpops.DomainAlignment', channels=(1024, 2048, 256), num_rois=128),
    labeller=dict(
        type='mmpops.DynamicClustering', first_epoch=8, confident_score=0.98, duplicate_iou=0.5
    ),
    target_identity_weight=0.1,
)
domain_defaults = dict(
    labelled=False,
    max_frames=None,
    batch_size=4,  # of each of the two sets
    base_batch_size=4,
    optim_wrapper=dict(optimizer=dict(lr=0.0024)),
)
domains = [dict(name='prw', data='PRW', source='CUHK-SYSU')]
