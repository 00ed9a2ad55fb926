import ast

from helpers import ROOT

# Each part imports only those before it.
ORDER = (
    'errors hub boxes ownership files scratch progress_bar startup compat registry data_flags cli '
    '__main__ media datasets evaluation visualization models adaptation engine search commands'
)


def test_imports_run_one_way():
    rank, backwards = ORDER.split().index, []
    for file in ROOT.glob('mmpops/**/*.py'):
        part = file.relative_to(ROOT).with_suffix('').parts[1]
        for node in ast.walk(ast.parse(file.read_bytes())):
            inner = isinstance(node, ast.ImportFrom) and node.module.startswith('mmpops.')
            if inner and rank(node.module.split('.')[1]) > rank(part):
                backwards.append((file.name, node.module))
    assert backwards == []
