_base_ = 'daps_r50_cuhk-sysu-to-prw.py'

model = dict(
    labeller=dict(first_epoch=0, confident_score=0.95, duplicate_iou=0.3),
    target_identity_weight=0.5,
)
domains = [dict(name='cuhk-sysu', data='CUHK-SYSU', source='PRW')]
