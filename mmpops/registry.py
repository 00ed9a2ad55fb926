"""The registries of the ``mmpops`` scope, children of MMEngine's."""

from importlib.metadata import entry_points

from mmengine import registry as root

from mmpops.errors import blame


def load_plugins() -> None:
    """Import the modules that installed packages list under the entry point ``mmpops.modules``."""
    for plugin in entry_points(group='mmpops.modules'):
        with blame(f'the plugin {plugin.value}'):
            plugin.load()


def _child(parent: root.Registry, *locations: str) -> root.Registry:
    return root.Registry(
        parent.name, parent=parent, scope='mmpops', locations=list(locations) or ['mmpops']
    )


RUNNERS = _child(
    root.RUNNERS,
    'mmpops.engine.runner',
    'mmpops.engine.embedder_runner',
    'mmpops.engine.two_step_runner',
)
MODELS = _child(
    root.MODELS,
    'mmpops.models',
    'mmpops.adaptation.alignment',
    'mmpops.adaptation.labellers',
    'mmpops.inference.searcher',
)
DATASETS = _child(root.DATASETS, 'mmpops.datasets.dataset')
TRANSFORMS = _child(
    root.TRANSFORMS, 'mmpops.datasets.transforms', 'mmpops.datasets.crop_transforms'
)
METRICS = _child(root.METRICS, 'mmpops.inference.metric')
VISUALIZERS = _child(root.VISUALIZERS, 'mmpops.visualization.visualizer')

# MMEngine warns when it builds a kind for which the default scope has no registry.
LOOPS = _child(root.LOOPS)
HOOKS = _child(root.HOOKS)
DATA_SAMPLERS = _child(root.DATA_SAMPLERS)
EVALUATOR = _child(root.EVALUATOR)
LOG_PROCESSORS = _child(root.LOG_PROCESSORS)
MODEL_WRAPPERS = _child(root.MODEL_WRAPPERS)
OPTIMIZERS = _child(root.OPTIMIZERS)
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS)
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS)
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS)
TASK_UTILS = _child(root.TASK_UTILS)
VISBACKENDS = _child(root.VISBACKENDS)
WEIGHT_INITIALIZERS = _child(root.WEIGHT_INITIALIZERS)
