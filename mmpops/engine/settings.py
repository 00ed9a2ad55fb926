"""The settings of a stage and of a run, as ``docs/training.md`` describes them."""

from collections.abc import Callable, Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mmpops.datasets.footage import MAX_FRAMES
from mmpops.runtime.driver import BATCH_SIZE

Settings = TypeVar('Settings', bound=BaseModel)
Count = Annotated[int, Field(strict=True, gt=0)]
Size = Annotated[int, Field(strict=True, ge=0)]
Side = Annotated[int, Field(strict=True, ge=32)]
Data = str | dict | list[str | dict]

# Each description completes "... must be".
_COUNT, _DATA = 'a positive integer', 'a path, dict(root=PATH) or a list of them'


class DataSettings(BaseModel):
    """Those of a stage that say what to read."""

    data: Data = Field(description=_DATA)
    source: Data | None = Field(None, description=_DATA)
    labelled: bool = Field(True, strict=True, description='True or False')
    max_frames: Count | None = Field(MAX_FRAMES, description='positive or None')
    data_share: int | float = Field(1.0, gt=0, le=1, description='above 0 and at most 1')


class StageSettings(DataSettings):
    model_config = ConfigDict(extra='forbid')

    name: str
    batch_size: Count = Field(description=_COUNT)
    epochs: Count | None = Field(None, description=_COUNT)
    steps: Count | None = Field(None, description=_COUNT)
    train_pipeline: list[dict | Callable] = Field([], description='a list of transforms')
    optim_wrapper: dict = Field({}, description='a dict')
    param_scheduler: list[dict] | dict | None = Field([], description='a dict or a list of them')
    test_scale: tuple[int, int] | None = None
    queue_size: Size = Field(500, description='an integer of at least 0')
    base_batch_size: Count | None = Field(None, description=_COUNT)
    router_lr: float | None = Field(None, gt=0, description='above 0, or None')


class PretrainingSettings(StageSettings):
    labelled: Literal[True] = Field(True, description='True, or False for a domain')


class DomainSettings(StageSettings):
    test_scale: tuple[Side, Side] = Field(
        description='a long and a short side of at least 32 pixels'
    )


class RunSettings(BaseModel):
    num_workers: Size | None = Field(None, description='None or an integer of at least 0')
    checkpoint_minutes: float = Field(5, description='a number')


class TestSettings(BaseModel):
    model_config = ConfigDict(extra='forbid')

    batch_size: Count = Field(BATCH_SIZE, description=_COUNT)
    resize_first: bool = False
    one_space: bool = False
    controls: bool = True
    cbgm: tuple[Count, Count] | None = Field(None, description='two positive integers, or None')
    coco: bool = False
    show_dir: str | None = None


def validated(
    kind: type[Settings], values: Mapping[str, object], problems: list[str], subject: str = ''
) -> Settings | None:
    """Adds a line to ``problems`` for each faulty setting, and then gives ``None``."""
    try:
        return kind.model_validate(dict(values))
    except ValidationError as error:
        for key, cause in {str(e['loc'][0]): e['msg'] for e in error.errors()}.items():
            if key not in kind.model_fields:
                problems.append(f'{subject}unknown setting {key}')
            elif wanted := kind.model_fields[key].description:
                problems.append(f'{subject}{key} must be {wanted}, not {values.get(key)!r}')
            else:
                problems.append(f'{subject}{key}: {cause}')
        return None
