"""What a work directory remembers, so that a killed run can go on."""

import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from mmengine.dist import is_main_process, master_only

from mmpops.errors import InputError, blame
from mmpops.evaluation.report import to_markdown
from mmpops.files import Record, write_bytes, write_json
from mmpops.ownership import check_replaceable, delete_own
from mmpops.storage.model_files import ModelFiles

FORMAT_VERSION = 1


def report_files(work_dir: Path, test_sets: Sequence[str]) -> list[tuple[Path, str]]:
    """What testing writes, and the kind of each file."""
    tables = [(work_dir / 'results.md', 'table'), (work_dir / 'results.json', 'report')]
    return tables + [(work_dir / 'results' / f'{name}.npz', 'results') for name in test_sets]


def write_report(work_dir: Path, report: Record) -> None:
    write_json(work_dir / 'results.json', report)
    write_bytes(work_dir / 'results.md', f'{to_markdown(report)}\n'.encode())


class Progress:
    """The ``state`` folder of a work directory.

    Attributes:
        settings: A fingerprint of the model and of each finished stage.
        scores: For each finished domain, the scores of all domains up to it.
    """

    def __init__(self, work_dir: str | Path) -> None:
        self.folder = Path(work_dir) / 'state'
        self.settings: dict[str, str] = {}
        self.scores: dict[str, dict] = {}
        if (file := self.folder / 'progress.json').exists():
            with blame(file):
                saved = json.loads(file.read_bytes())
                if saved['format_version'] > FORMAT_VERSION:
                    raise ValueError('was written by a newer mmpops; upgrade to resume it')
                self.settings, self.scores = saved['settings'], saved['scores']

    def begin(self, settings: dict[str, str]) -> None:
        """Accept a run with these fingerprints. Only stages that are not finished may differ."""
        now = iter(settings.items())
        for before in self.settings.items():
            if before != next(now, None):
                raise InputError(
                    f'{self.folder.parent}: cannot resume, because the settings of {before[0]} '
                    'have changed. Restore them, or use another --work-dir, with '
                    f'load_from={self.folder.parent / "model"} to keep the base'
                )
        self.settings.update([next(iter(settings.items()))])

    def finish(self, stage: str, settings: str) -> None:
        self.settings[stage] = settings
        self.write()

    def check_can_hold(self, domains: Sequence[str], test_sets: Sequence[str]) -> None:
        """Refuse a work directory in which someone else's file stands in the way of this run."""
        ModelFiles(self.folder.parent / 'model').check_can_hold(domains)
        for file, kind in self._files(test_sets):
            check_replaceable(file, kind)

    def clear(self) -> None:
        """Delete the model, the state and the results of an earlier run. All else stays."""
        tested = [name for scores in self.scores.values() for name in scores]
        self.settings, self.scores = {}, {}
        if is_main_process():
            ModelFiles(self.folder.parent / 'model').delete()
            for file, kind in self._files(tested):
                delete_own(file, kind)

    def _files(self, test_sets: Sequence[str]) -> Iterator[tuple[Path, str]]:
        """What a run writes outside its model folder, and the kind of each file."""
        yield from report_files(self.folder.parent, test_sets)
        for pattern in ('checkpoint.pth', 'memories-*.pth'):
            yield from ((file, 'checkpoint') for file in sorted(self.folder.glob(pattern)))
        yield self.folder / 'progress.json', 'progress'

    @master_only
    def write(self) -> None:
        state = dict(format_version=FORMAT_VERSION, settings=self.settings, scores=self.scores)
        write_json(self.folder / 'progress.json', state)

    def save_checkpoint(self, stage: str, settings: str, state: Record) -> None:
        self.write()
        self.save_tensors('checkpoint', dict(state, stage=stage, settings=settings))

    def checkpoint_of(self, stage: str, settings: str) -> Record | None:
        checkpoint = self.load_tensors('checkpoint')
        if not checkpoint or checkpoint['stage'] != stage:
            return None
        if checkpoint['settings'] != settings:
            raise InputError(
                f'the settings of {stage} have changed since its checkpoint. Restore them, or '
                f'delete {self.folder / "checkpoint.pth"} to begin that stage again'
            )
        return checkpoint

    @master_only
    def save_tensors(self, name: str, state: Record) -> None:
        content = io.BytesIO()  # torch's own writer does not say that the disk is full
        torch.save(state, content)
        write_bytes(self.folder / f'{name}.pth', content.getvalue())

    def load_tensors(self, name: str) -> Record | None:
        if not (file := self.folder / f'{name}.pth').exists():
            return None
        with blame(file):
            return torch.load(file, map_location='cpu', weights_only=True)

    @master_only
    def drop_tensors(self, name: str) -> None:
        delete_own(self.folder / f'{name}.pth', 'checkpoint')
