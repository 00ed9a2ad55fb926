# The model that `mmpops new` makes, with a shard for each of three small real domains.
_base_ = '../_base_/default_runtime.py'

runner_type = 'mmpops.TwoStepRunner'

model = dict(
    type='TwoStepSearcher',
    detector='facebook/detr-resnet-50',
    embedder='google/siglip2-base-patch16-224',
)

data_root = 'data/minibench'
domains = [dict(name=name, data=name, labelled=True) for name in ('campus', 'mall', 'street')]
