import pytest
from mmengine import Config

from mmpops.apis.training import load_config, train
from mmpops.errors import InputError


def test_one_option_needs_no_list():
    assert load_config(Config(dict(a=0)), 'a=1').a == 1


def test_an_unknown_launcher_is_named():
    with pytest.raises(InputError, match="none, pytorch, slurm, mpi, not 'torch'"):
        train(Config(dict(a=0)), launcher='torch')
