import ast
import subprocess
import sys

from helpers import ROOT

# Each part imports only those before it.
ORDER = [
    'errors', 'tables', 'hub', 'boxes', 'ownership', 'files', 'scratch', 'progress_bar', 'compat',
    'registry', 'vectors', 'media', 'storage', 'runtime', 'datasets', 'evaluation', 'two_step',
    'visualization', 'search', 'devices', 'models', 'inference', 'adaptation', 'engine', 'apis',
    'cli', '__main__',
]  # fmt: skip
# The loader must reach the framework that a model folder needs.
EXCEPTIONS = [
    ('loading.py', 'mmpops.engine.model_folder'),
    ('loading.py', 'mmpops.inference.processes'),
    ('loading.py', 'mmpops.two_step.folder'),
]


def imports_in(node):
    """Those that can run, and so not those for the type checker alone."""
    if isinstance(node, ast.ImportFrom | ast.Import):
        names = [alias.name for alias in node.names]
        start = getattr(node, 'module', None)
        yield from (
            [f'mmpops.{n}' for n in names] if start == 'mmpops' else [start] if start else names
        )
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == 'TYPE_CHECKING'):
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child)


def test_imports_run_one_way():
    backwards = []
    for file in set(ROOT.glob('mmpops/**/*.py')) - {ROOT / 'mmpops/__init__.py'}:
        rank = ORDER.index(file.relative_to(ROOT).with_suffix('').parts[1])
        for module in imports_in(ast.parse(file.read_bytes())):
            package, part, *_ = *module.split('.'), ''
            if package == 'mmpops' and part in ORDER[rank + 1 :]:
                backwards.append((file.name, module))
    assert sorted(backwards) == EXCEPTIONS


def python(program, *arguments):
    command = [sys.executable, '-c', program, *map(str, arguments)]
    return subprocess.check_output(command, text=True, cwd=ROOT / 'tests')


def test_storage_runtime_and_search_work_without_torch_and_mmengine(toy_data, tmp_path):
    program = """if True:
        import importlib, pkgutil, sys
        sys.modules.update(dict.fromkeys(['torch', 'mmengine', 'mmcv', 'mmdet']))
        for name in ('storage', 'runtime', 'search', 'evaluation', 'media', 'two_step'):
            package = importlib.import_module(f'mmpops.{name}')
            for module in pkgutil.iter_modules(package.__path__):
                importlib.import_module(f'mmpops.{name}.{module.name}')
        from fake_model import FakeModel
        from mmpops.search import PersonIndex
        index = PersonIndex(sys.argv[1], FakeModel())
        index.add(sys.argv[2])
        print(round(index.search(sys.argv[2], (0, 0, 224 / 6, 112))[0].box[2]))
    """
    assert python(program, tmp_path, toy_data / 'park/images/test_000.jpg') == '37\n'


def test_the_library_leaves_its_host_alone(plus_run, toy_data):
    program = """if True:
        import ctypes, os, sys
        import mmengine.utils.dl_utils, torch, torch._dynamo
        print('mmpops' in sys.modules)

        def settings():
            compiler = torch._dynamo.config
            safe = getattr(torch.serialization, 'get_safe_globals', list)()
            threads = [os.environ.get(name) for name in ('GOMP_SPINCOUNT', 'OMP_WAIT_POLICY')]
            return set(map(str, safe)), compiler.suppress_errors, compiler.cache_size_limit, threads

        before, opened = settings(), []
        sys.addaudithook(lambda event, call: event == 'ctypes.dlsym' and opened.append(call[1]))
        import mmpops.apis
        from mmpops.search import PersonSearchInferencer
        PersonSearchInferencer(sys.argv[1])(sys.argv[2])
        print(settings() == before, 'mallopt' in opened)
        from mmpops.cli.process import keep_freed_memory
        keep_freed_memory()
        print('mallopt' in opened or sys.platform != 'linux')
    """
    picture = toy_data / 'park/images/test_000.jpg'
    assert python(program, plus_run / 'model', picture) == 'False\nTrue False\nTrue\n'
