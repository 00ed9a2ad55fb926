"""A model of the Hugging Face hub, by its name or from a folder. No code of its own is run."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import transformers
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

from mmpops.files import Record
from mmpops.hub import download

CONFIG, WEIGHTS, PREPROCESSOR = 'config.json', 'model.safetensors', 'preprocessor_config.json'
_NAMES_A_KERNEL = re.compile(
    r'"(\w*_implementation\w*|quantization_config)": (?!null|"eager"|"sdpa")'
)


def folder_of(source: str | Path) -> Path:
    """A folder as it is, or else the downloaded files of ``owner/name`` or of timm's ``name``."""
    if isinstance(source, Path) and source.is_dir():
        return source
    if not re.fullmatch(r'([\w-]+/)?\w[\w.-]*(@[\w.-]+)?', str(source)):
        raise ValueError('is neither a file, a folder nor the name of a model on the hub')
    name = str(source) if '/' in str(source) else f'timm/{source}'
    try:
        config, _ = (download(name, file) for file in (CONFIG, WEIGHTS))
    except (EntryNotFoundError, HfHubHTTPError) as error:
        raise ValueError(
            f'is no file or folder, and the hub has no open model {name} with a {WEIGHTS}'
        ) from error
    if not is_timm(Path(config).parent):
        with suppress(EntryNotFoundError):
            download(name, PREPROCESSOR)
    return Path(config).parent


def check_runs_no_code(folder: Path) -> None:
    """transformers would download and run a kernel that a config names."""
    if found := _NAMES_A_KERNEL.search(json.dumps(read_json(folder, CONFIG))):
        raise ValueError(f'its config sets {found[1]}, which could run code from elsewhere')


def is_timm(folder: Path) -> bool:
    return 'pretrained_cfg' in read_json(folder, CONFIG)


def read_json(folder: Path, name: str) -> Record:
    if not (folder / name).is_file():
        raise ValueError(f'has no {name}')
    return json.loads((folder / name).read_bytes())


def copy_files(source: Path, target: Path, *names: str) -> None:
    for name in names:
        shutil.copyfile(source / name, target / name)


def load(kind: type, folder: Path, **keywords: object) -> 'transformers.PreTrainedModel':
    """In fp32 and in evaluation mode, with every weight from the file."""
    check_runs_no_code(folder)
    with quietly():
        network, report = kind.from_pretrained(  # type: ignore[attr-defined]
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **keywords,
        )
    if missing := [key for key in report['missing_keys'] if 'pooler' not in key]:
        raise ValueError(f'lacks {len(missing)} of its weights, such as {min(missing)}')
    return network.float().eval().requires_grad_(False)


@contextmanager
def quietly() -> Iterator[None]:
    """transformers lists each unused weight, and draws progress bars. Its settings are put back."""
    logging = transformers.logging
    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
