import pytest

from mmpops.errors import InputError
from mmpops.hub import REVISIONS, download

NAME = 'timm/resnet18.tv_in1k'


def test_offline_the_pinned_revision_comes_from_the_cache_or_the_network_is_named(
    tmp_path, monkeypatch
):
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', True)
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path))
    with pytest.raises(InputError, match='Check the network'):
        download(NAME, 'model.safetensors')
    for name, revision in ((NAME, REVISIONS[NAME]), (f'{NAME}@{"a" * 40}', 'a' * 40)):
        file = tmp_path / f'models--timm--resnet18.tv_in1k/snapshots/{revision}/model.safetensors'
        file.parent.mkdir(parents=True)
        file.touch()
        assert download(name, 'model.safetensors') == str(file)
