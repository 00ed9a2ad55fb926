"""``mmpops demo``."""

from argparse import Namespace
from pathlib import Path

from mmpops.commands.run_config import load_config, run_training
from mmpops.compat import config_folder
from mmpops.datasets import read_split
from mmpops.datasets.toy import make_toy_data
from mmpops.engine.model_folder import ModelFolder
from mmpops.evaluation import Results
from mmpops.evaluation.scoring import SCORE_THRESHOLD
from mmpops.evaluation.search import rankings
from mmpops.files import write_bytes
from mmpops.media.images import encoded
from mmpops.ownership import is_replaceable
from mmpops.visualization.visualizer import draw_ranking


def run(args: Namespace) -> None:
    cfg = load_config(config_folder() / 'pops/pops_swin-t_demo.py', args.cfg_options)
    work_dir = Path(args.work_dir or 'work_dirs/demo')
    cfg.work_dir = str(work_dir)
    picture = work_dir / 'matches.png'
    if not any(option.startswith('data_root=') for option in args.cfg_options or ()):
        cfg.data_root = str(work_dir / 'toy_data')
        print(f'Drawing three toy domains in {cfg.data_root}')
        make_toy_data(Path(cfg.data_root))
    run_training(cfg, args)

    name = ModelFolder(work_dir / 'model').manifest()['domains'][0]
    split = read_split(Path(cfg.data_root, name), 'test')
    results = Results.load(work_dir / f'results/{name}.npz').matched_to(split, SCORE_THRESHOLD)
    pairs = zip(split.queries, rankings(split, results))
    query, ranking = max(pairs, key=lambda pair: pair[1].num_targets)  # the person seen most often
    print(f'The model is in {work_dir / "model"}.')
    if is_replaceable(picture, 'picture'):
        write_bytes(picture, encoded(draw_ranking(split, results, query, ranking), 'PNG'))
        print(f'{picture} shows a query and its best matches.')
    else:
        print(f'{picture} is left as it was. Move it away to get a new picture of a search.')
