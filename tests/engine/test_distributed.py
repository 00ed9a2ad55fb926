import json
import os
import socket
import subprocess
import sys

import numpy as np
from helpers import PLUS, ROOT, save_config, toy_config

from mmpops.commands.run_config import build_runner
from mmpops.evaluation import Results


def test_two_processes_train_a_model_that_one_process_scores_alike(toy_data, tmp_path):
    cfg = toy_config(toy_data, tmp_path / 'two', PLUS, domain_order=['park', 'night'])
    cfg.testing.update(batch_size=3, controls=False)
    with socket.create_server(('127.0.0.1', 0)) as free:
        port = str(free.getsockname()[1])
    environment = dict(os.environ, PYTHON=sys.executable, PORT=port, CUDA_VISIBLE_DEVICES='')
    command = [ROOT / 'tools/dist_train.sh', save_config(cfg, tmp_path / 'config.json'), '2']
    subprocess.run(command, env=dict(environment, GLOO_SOCKET_IFNAME='lo'), check=True, timeout=300)

    cfg.update(work_dir=str(tmp_path / 'one'), load_from=str(tmp_path / 'two/model'))
    report = build_runner(cfg).test()
    assert report['mean'] == json.loads((tmp_path / 'two/results.json').read_text())['mean']
    one, two = (Results.load(tmp_path / name / 'results/night.npz') for name in ('one', 'two'))
    assert np.allclose(one.query_embeddings, two.query_embeddings, atol=1e-3)
