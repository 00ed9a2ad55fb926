# From the campus model that pre-training makes, to mall without its labels.
_base_ = '../seqnet/seqnet_r18_minibench-mall.py'

model = dict(
    type='mmpops.DAPS',
    parts=dict(alignment=True, clustering=True, hard_cases=True, target_detection=True),
    alignment=dict(
        type='mmpops.DomainAlignment', channels=(256, 512, 256), num_rois=16, hidden=256
    ),
    labeller=dict(
        type='mmpops.DynamicClustering',
        confident_score=0.9,
        hard_score=0.7,
        clustering=dict(k1=20, k2=4),
    ),
    target_identity_weight=0.5,
)
domain_defaults = dict(labelled=False, source='campus')
