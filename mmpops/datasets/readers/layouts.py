"""The layouts that are read, and how a folder's is recognised."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

from mmpops.datasets.readers import camera_pairs, coco2017, crowdhuman, market, prw, sysu
from mmpops.datasets.readers.coco import read_coco
from mmpops.datasets.readers.cvat import read_cvat
from mmpops.datasets.readers.fiftyone import read_fiftyone
from mmpops.datasets.readers.label_studio import read_label_studio
from mmpops.datasets.readers.labelme import read_labelme
from mmpops.datasets.readers.labels import Reading, Sheet
from mmpops.datasets.readers.leftovers import check_is_footage
from mmpops.datasets.readers.mot import read_mot
from mmpops.datasets.readers.mot_sequences import ground_truth
from mmpops.datasets.readers.options import Options
from mmpops.datasets.readers.sniffing import Kind
from mmpops.datasets.readers.survey import Survey
from mmpops.datasets.readers.yolo import read_yolo
from mmpops.datasets.records import Split
from mmpops.errors import InputError, blame


@dataclass(frozen=True)
class Layout:
    name: str

    @property
    def options(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Public(Layout):
    """A published dataset, known by the names of its files."""

    matches: Callable[[Path], bool]
    read: Callable[..., Split]

    @property
    def options(self) -> list[str]:
        return list(inspect.signature(self.read).parameters)[2:]


@dataclass(frozen=True)
class Tool(Layout):
    """What a labelling tool or a tracker writes, known by the contents of its files."""

    kind: Kind
    read: Callable[[Reading], list[Sheet]]

    @property
    def options(self) -> list[str]:
        return [field.name for field in fields(Options)]


FOOTAGE = Layout('unlabelled footage')
_PUBLIC = (
    Public('MovieNet-PS', sysu.is_movienet, sysu.read_movienet),
    Public('CUHK-SYSU', sysu.is_cuhk_sysu, sysu.read_cuhk_sysu),
    Public('PRW', prw.is_prw, prw.read_prw),
    Public('CrowdHuman', crowdhuman.is_crowdhuman, crowdhuman.read_crowdhuman),
    Public('COCO', coco2017.is_coco, coco2017.read_coco),
    Public('CUHK03 crops', camera_pairs.is_cuhk03, camera_pairs.read_cuhk03),
    Public('VIPeR crops', camera_pairs.is_viper, camera_pairs.read_viper),
    Public('PRID2011 crops', camera_pairs.is_prid, camera_pairs.read_prid),
    Public('Market-1501 crops', market.is_market, market.read_market),
)
_MOT = Tool('MOTChallenge', Kind.MOT, read_mot)
# Of several formats in one folder, the first is read.
_TOOLS = (
    Tool('COCO JSON', Kind.COCO, read_coco),
    Tool('CVAT XML', Kind.CVAT, read_cvat),
    Tool('Label Studio JSON', Kind.LABEL_STUDIO, read_label_studio),
    Tool('FiftyOne JSON', Kind.FIFTYONE, read_fiftyone),
    Tool('LabelMe JSON', Kind.LABELME, read_labelme),
    Tool('YOLO', Kind.YOLO, read_yolo),
    _MOT,
    Tool('YOLO', Kind.EMPTY_YOLO, read_yolo),
)


def _tool_for(survey: Survey) -> Tool | None:
    return next((tool for tool in _TOOLS if survey.of_kind(tool.kind)), None)


def recognise(root: Path, label_files: str | None = None) -> tuple[Layout, Survey]:
    if not root.is_dir():
        raise InputError(f'{root}: {"is not a folder" if root.exists() else "no such folder"}')
    inner = [path for path in root.iterdir() if path.is_dir() and path.name[0] not in '._']
    for candidate in [root, *inner] if len(inner) == 1 else [root]:
        for layout in _PUBLIC:
            if layout.matches(candidate) and not label_files:
                return layout, Survey(candidate)
    survey = Survey(root, label_files)
    # A benchmark's own files, as in train/NAME/gt/gt.txt, come before conversions of them.
    if any(
        len(name.parts) <= 4 and name.parent.name.lower() == 'gt' for name in ground_truth(survey)
    ):
        return _MOT, survey
    if tool := _tool_for(survey):
        return tool, survey
    check_is_footage(survey)
    return FOOTAGE, survey


def survey_file(file: Path) -> tuple[Layout, Survey]:
    """One annotation file, whose pictures lie beside it or beside its ``annotations`` folder."""
    with blame(file):
        file.stat()
    is_filed = file.parent.name.lower() == 'annotations' and not (file.parent / 'images').is_dir()
    root = file.parent.parent if is_filed else file.parent
    survey = Survey(root, only=file.relative_to(root).as_posix())
    if tool := _tool_for(survey):
        return tool, survey
    (found,) = survey.documents.values()
    raise InputError(f'{file}: {found.cause or "is not COCO JSON, nor other annotations"}')
