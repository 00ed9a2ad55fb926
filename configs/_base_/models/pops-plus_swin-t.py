# PoPS+: adapters in the last two stages, a fitted metric, and routing from statistics.
_base_ = 'pops_swin-t_light.py'

model = dict(
    prompts=dict(_delete_=True, type='mmpops.DomainAdapters', rank=32, stages=(2, 3)),
    scene_encoder=dict(type='mmpops.StyleEncoder', thumbnail=112),
    router=dict(_delete_=True, type='mmpops.GaussianRouter'),
    metric=dict(type='mmpops.WhitenedMetric', channels=768),
    roi_head=dict(
        reid_head=dict(roi_size=(14, 6)), loss_reid=dict(keep_past=False), jitter_copies=1
    ),
)
