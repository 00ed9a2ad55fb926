"""Learns three toy domains, and draws a search."""

from pathlib import Path

from mmpops.apis.training import Options, load_config, train
from mmpops.compat import config_folder
from mmpops.datasets import read_split
from mmpops.datasets.toy import make_toy_data
from mmpops.evaluation import Results
from mmpops.evaluation.scoring import SCORE_THRESHOLD
from mmpops.evaluation.search import rankings
from mmpops.files import write_bytes
from mmpops.media.images import encoded
from mmpops.ownership import is_replaceable
from mmpops.storage.model_files import ModelFiles
from mmpops.visualization.visualizer import draw_ranking


def demo(
    work_dir: str | Path = 'work_dirs/demo',
    cfg_options: Options = None,
    resume: bool = False,
    overwrite: bool = False,
) -> None:
    config, work_dir = config_folder() / 'pops/pops_swin-t_demo.py', Path(work_dir)
    cfg, picture = load_config(config, cfg_options), work_dir / 'matches.png'
    if cfg.data_root == load_config(config).data_root:
        cfg.data_root = str(work_dir / 'toy_data')
        print(f'Drawing three toy domains in {cfg.data_root}')
        make_toy_data(Path(cfg.data_root))
    train(cfg, work_dir=work_dir, resume=resume, overwrite=overwrite)

    name = ModelFiles(work_dir / 'model').manifest()['domains'][0]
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
