"""Times one workload, in a process of its own."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from operator import attrgetter
from typing import Any

import torch
from memory import peak_gib
from mmengine.optim import OptimWrapper
from reference import ReferencePoPS
from workload import Workload

from mmpops.cli.process import keep_freed_memory
from mmpops.datasets.dataset import PersonSearchDataset
from mmpops.datasets.loaders import StepSampler, training_loader
from mmpops.devices import place
from mmpops.engine.testing import Tester
from mmpops.inference.compiling import compile_blocks

ON_GPU = torch.cuda.is_available()

# For each part, the methods that compute it in mmpops or in the baseline.
PARTS = {
    'routing': ('describe', 'route'),
    'backbone': ('backbone.run', 'trunk'),
    'pyramid': ('neck.forward',),
    'proposals': ('rpn_head.predict', 'rpn_head.loss_and_predict'),
    'box head': ('roi_head.predict_bbox', 'roi_head.bbox_loss'),
    're-id': ('roi_head.embed', 'embed', 'roi_head.loss_reid.forward', 'oim.forward'),
    'backward': ('optimizer.update_params',),
}


def now() -> float:
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter()


def measure(workload: Workload, training: bool, thorough: bool = True) -> dict[str, Any]:
    """Milliseconds an image, and peak memory. ``thorough`` adds parts and end-to-end time."""
    if workload.tuned:
        keep_freed_memory()
    model: Any  # ours or the baseline, with its optimiser as one more part to time
    model, cfg = workload.build()
    if workload.baseline:
        model = ReferencePoPS(model, cfg.model).to('cuda' if ON_GPU else 'cpu')
    else:
        place(model).train(training)
        if not training:
            model.requires_grad_(False)
        if workload.compiled:
            compile_blocks(model)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    model.optimizer = OptimWrapper(torch.optim.Adam(trained, 3e-4)) if training else None

    def step(batch: dict) -> None:
        for number, sample in enumerate(batch['data_samples']):  # for DAPS
            sample.set_metainfo(dict(in_source=number % 2 == 0))
        with torch.set_grad_enabled(training):
            model.train_step(batch, model.optimizer) if training else model.test_step(batch)

    def batches(first_step: int, steps: int, num_workers: int | None = 0) -> Iterable[dict]:
        pipeline = [dict(type='LoadImageFromFile'), dict(type='RandomFlip', prob=0.5)]
        split = workload.split(first_step, steps)
        dataset = PersonSearchDataset([split], pipeline=[*pipeline, dict(type='PackScene')])
        sampler = StepSampler(len(dataset), workload.batch_size, 0)
        return islice(training_loader(dataset, sampler, num_workers), steps)

    def seconds(batch: dict) -> float:
        start = now()
        step(batch)
        return now() - start

    warm_up, steps, per_image = workload.warm_up, workload.steps, 1000 / workload.batch_size
    result: dict[str, Any] = dict(warm_up_s=sum(map(seconds, batches(0, warm_up))))
    result['model_ms'] = per_image * statistics.median(map(seconds, batches(warm_up, steps)))
    result['memory_gib'] = _peak_gib()
    if not thorough:
        return result

    if not workload.baseline:
        # The clock runs from the start of the first step to the start of the last.
        starts: list[float] = []
        first = 'loss' if training else 'predict'
        method = getattr(model, first)
        setattr(model, first, lambda *a, **k: starts.append(now()) or method(*a, **k))  # type: ignore[func-returns-value]
        if training:
            for batch in batches(warm_up + steps, steps + 1, None):
                step(batch)
        else:
            Tester(model, workload.batch_size).results(workload.split(warm_up + steps, steps + 1))
        delattr(model, first)
        result['end_to_end_ms'] = per_image * (starts[-1] - starts[0]) / steps
    parts = _time_parts(model)
    total = sum(map(seconds, batches(warm_up + 2 * steps + 1, 1)))
    parts['other'] = total - sum(parts.values())
    return dict(result, parts_ms={name: per_image * spent for name, spent in parts.items()})


def _time_parts(model: Any) -> dict[str, float]:
    """Wrap the model's parts, so that each adds its seconds to the returned dict."""
    spent: dict[str, float] = defaultdict(float)
    running: list[str] = []

    def timed(part: str, method: Callable) -> Callable:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            running.append(part)
            start = now()
            result = method(*args, **kwargs)
            running.pop()
            if not running:  # a part that runs inside another counts for that one
                spent[part] += now() - start
            return result

        return wrapper

    for part, paths in PARTS.items():
        for path in paths:
            owner, _, name = path.rpartition('.')
            try:
                holder = attrgetter(owner)(model) if owner else model
                setattr(holder, name, timed(part, getattr(holder, name)))
            except AttributeError:  # the other side's method
                continue
    return spent


def _peak_gib() -> float:
    return torch.cuda.max_memory_allocated() / 2**30 if ON_GPU else peak_gib()
