import json
import shutil

import pytest
import torch
from helpers import run, small_config, small_model

from mmpops.engine.model_folder import ModelFolder
from mmpops.errors import InputError


@pytest.fixture
def folder(finished_run, tmp_path):
    return ModelFolder(shutil.copytree(finished_run / 'model', tmp_path / 'model'))


def edit_manifest(folder, change):
    manifest = folder.manifest()
    change(manifest)
    (folder.path / 'manifest.json').write_text(json.dumps(manifest))


def test_a_saved_model_opens_whole(tmp_path):
    model, folder = small_model(), ModelFolder(tmp_path)
    folder.save_base(model, small_config().model)
    for name in model.domain_names:
        folder.save_domain(model, name)
    loaded = folder.load()
    assert [(d.name, d.scale) for d in loaded.domains] == [('d0', (128, 96)), ('d1', (160, 96))]
    torch.testing.assert_close(
        *(dict(m.named_parameters()) for m in (loaded, model)), atol=0, rtol=0
    )


def test_a_cut_off_shard_is_named(folder):
    folder.shard('park').write_bytes(folder.shard('park').read_bytes()[:-9])
    with pytest.raises(InputError, match=r'park\.safetensors'):
        folder.load()


def test_a_shard_from_another_base_is_named(folder, tmp_path):
    model, other = small_model(0), ModelFolder(tmp_path / 'other')
    other.save_base(model, small_config().model)
    other.save_domain(model, model.add_domain('park', (224, 112)).name)
    shutil.copy(other.shard('park'), folder.shard('park'))
    with pytest.raises(InputError, match=r'park\.safetensors: belongs to another base'):
        folder.load()


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        (lambda m: m.update(format_version=3), 'format version 3'),
        (lambda m: m.update(domains=['../base']), 'cannot name a domain'),
        (lambda m: m['model']['neck'].update(type='builtins.print'), 'not registered'),
        (lambda m: m['model']['test_cfg']['rcnn']['nms'].update(type='print'), 'not registered'),
        (lambda m: m['model']['neck'].update(_scope_='this'), 'unknown scope'),
        (lambda m: m['model']['rpn_head'].update(num_convs=3), 'does not fit the config'),
    ],
)
def test_a_faulty_manifest_is_refused(folder, change, cause):
    edit_manifest(folder, change)
    with pytest.raises(InputError, match=cause):
        folder.load()


def test_init_cfg_is_ignored(folder):
    init_cfg = dict(type='Pretrained', checkpoint='absent.pth')
    edit_manifest(folder, lambda m: m['model']['backbone'].update(init_cfg=init_cfg))
    assert folder.load().backbone.init_cfg is None


def test_a_failed_write_leaves_the_model_as_it_was(folder, monkeypatch):
    def files():
        return {
            file: file.read_bytes() for file in folder.path.rglob('*.*') if file.name != '.lock'
        }

    def full_disk(descriptor):
        raise OSError(28, 'No space left on device')

    model, before = folder.load(), files()
    model.domains[0].bank[0].add_(1)
    monkeypatch.setattr('os.fsync', full_disk)
    with pytest.raises(InputError, match='No space'):
        folder.save_domain(model, 'park', replace=True)
    assert files() == before


@pytest.mark.parametrize('name', ['base.safetensors', 'prompts/park.safetensors'])
@pytest.mark.parametrize('share', [0.5, 0.99])
def test_one_wrong_bit_is_noticed(folder, name, share):
    content = bytearray((folder.path / name).read_bytes())
    content[int(share * len(content))] ^= 1
    (folder.path / name).write_bytes(content)
    with pytest.raises(InputError, match=f'{name}: is damaged'):
        folder.load()


def test_a_changed_input_size_is_noticed_and_not_copied(folder, finished_run, tmp_path, capsys):
    other = shutil.copytree(finished_run / 'model', tmp_path / 'other')
    folder.shard('park').write_bytes(folder.shard('park').read_bytes().replace(b'[224', b'[324', 1))
    assert 'park.safetensors: is damaged' in run(capsys, 'info', folder.path)[2]
    assert 'is damaged' in run(capsys, 'copy', folder.path, 'park', other, '--overwrite')[2]


@pytest.mark.parametrize(
    ('trained', 'opened'), [('mixed', 'auto'), ('bf16', 'auto'), ('fp32',) * 2]
)
def test_forced_half_precision_does_not_follow_a_model(folder, tmp_path, trained, opened):
    new = ModelFolder(tmp_path / 'new')
    new.save_base(small_model(0), small_config(**{'model.precision': trained}).model)
    assert json.loads((new.path / 'manifest.json').read_text())['model']['precision'] == opened
    edit_manifest(folder, lambda manifest: manifest['model'].update(precision=trained))
    assert folder.load().precision == opened
