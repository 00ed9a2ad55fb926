"""Pairs each MOT text file with the pictures or the video that it describes."""

import re
from configparser import ConfigParser
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mmpops.datasets.readers.files import find, read_lines
from mmpops.datasets.readers.labels import Reading
from mmpops.datasets.readers.locating import nearest
from mmpops.datasets.readers.sniffing import Kind
from mmpops.datasets.readers.subsets import subset_named
from mmpops.datasets.readers.survey import Survey
from mmpops.errors import InputError, blame, some


class MotSequence(NamedTuple):
    """It has a ``folder`` of ``pictures``, or a ``video``. Those are relative to the dataset.

    Attributes:
        file: The rows.
        home: The sequence's own folder.
        info: What ``seqinfo.ini`` says there.
        base: The folder that its name and the names of its scenes start from.
    """

    file: Path
    home: Path
    info: dict[str, str]
    base: Path
    folder: PurePosixPath | None = None
    pictures: tuple[str, ...] = ()
    video: str | None = None

    @property
    def name(self) -> str:
        return self.home.relative_to(self.base).as_posix()


def ground_truth(survey: Survey) -> list[PurePosixPath]:
    names = map(PurePosixPath, survey.of_kind(Kind.MOT))
    return sorted(name for name in names if name.name.lower() == 'gt.txt')


def find_sequences(reading: Reading) -> list[MotSequence]:
    """Ground truth hides trackers' output. Of MOT17's three copies of a sequence, one is kept."""
    survey = reading.survey
    sequences: dict[str, MotSequence] = {}
    for name in ground_truth(survey) or map(PurePosixPath, survey.of_kind(Kind.MOT)):
        survey.take(str(name))
        sequence = _pair(survey, name)
        footage = sequence.video or str(sequence.folder)
        other = sequences.setdefault(re.sub(r'-(DPM|FRCNN|SDP)(?=/|$)', '', footage), sequence)
        if other is not sequence and footage == (other.video or str(other.folder)):
            raise InputError(
                f'{survey.root}: {survey.relative(other.file)} and {name} both describe '
                f'{footage}; choose one with --label-files'
            )
        reading.tally.leave_out('sequence', 'that MOT17 has a copy of', other is not sequence)
    base = _base(survey.root, [sequence.home for sequence in sequences.values()])
    return [sequence._replace(base=base) for sequence in sequences.values()]


def _base(root: Path, homes: list[Path]) -> Path:
    """An archive often unpacks one level down, which must not change names or the made split."""
    paths = [home.relative_to(root).parts for home in homes]
    is_wrapped = all(len(parts) > 1 and parts[0] == paths[0][0] for parts in paths)
    return root / paths[0][0] if is_wrapped and not subset_named(paths[0][0]) else root


def _pair(survey: Survey, name: PurePosixPath) -> MotSequence:
    """Footage that has the file's name, or else the only footage in the nearest folder with any."""
    file, stem = survey.root / name, name.stem.lower()
    videos = [PurePosixPath(video) for video in survey.videos]
    if name.parent.name.lower() == 'gt' and stem == 'gt':
        homes = [name.parent.parent]  # never another sequence's footage
    else:
        named = {h for f in survey.picture_folders for h in (f.parent, f) if h.name.lower() == stem}
        own_folder = nearest(list(named), name)
        own_video = nearest([v for v in videos if stem in (v.stem.lower(), v.name.lower())], name)
        if own_video and not own_folder:
            return MotSequence(file, survey.root, {}, survey.root, video=str(own_video))
        homes = [own_folder] if own_folder else list(name.parents)
    for home in homes:
        info = _read_info(survey.root / home)
        sequence = MotSequence(file, survey.root / home, info, survey.root)
        if usual := find(sequence.home, info.get('imdir') or 'img1', 'img1'):
            prefix = PurePosixPath(survey.relative(usual))
            below = [f for f in survey.picture_folders if f.is_relative_to(prefix)]
            if pictures := [picture for f in below for picture in survey.picture_folders[f]]:
                return sequence._replace(folder=prefix, pictures=tuple(pictures))
        folders = [folder for folder in survey.picture_folders if home in (folder, folder.parent)]
        films = [video for video in videos if home in (video.parent, video.parent.parent)]
        if films:  # a lone picture beside a video is a preview
            folders = [folder for folder in folders if len(survey.picture_folders[folder]) > 1]
        if len(folders) == 1:
            pictures = survey.picture_folders[folders[0]]
            return sequence._replace(folder=folders[0], pictures=tuple(pictures))
        if len(films) == 1 and not folders:
            return sequence._replace(video=str(films[0]))
        if folders or films:
            raise InputError(
                f'{file}: may describe any of {some([*folders, *films])}. '
                'Give it the name of its video or folder, or put the frames in img1'
            )
    raise InputError(f'{file}: has no frames; put them in img1, or put the video beside the labels')


def _read_info(home: Path) -> dict[str, str]:
    if not (file := find(home, 'seqinfo.ini')):
        return {}
    parser = ConfigParser(interpolation=None, inline_comment_prefixes=(';', '#'))
    lines = read_lines(file)
    with blame(file):
        parser.read_file(lines, file.name)
        for section in parser.sections():
            if section.strip().lower() == 'sequence':
                return {key: value.strip('"\'') for key, value in parser[section].items()}
        raise ValueError('has no [Sequence] section')
