"""People and their embeddings in pictures, after OpenMMLab's convention."""

import copy
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine import Config, DefaultScope
from mmengine.infer import BaseInferencer
from mmengine.structures import InstanceData
from PIL import Image, ImageDraw

from mmpops.compat import config_folder
from mmpops.errors import InputError, blame
from mmpops.files import write_bytes, write_json
from mmpops.media.images import PictureLike, as_pixels, checked_boxes, encoded
from mmpops.media.listing import list_images
from mmpops.progress_bar import with_progress
from mmpops.registry import MODELS, load_plugins
from mmpops.runtime import Found, Route, SearchModel, open_model
from mmpops.runtime.driver import batches, read_ahead
from mmpops.visualization.matches import GREEN


class PersonSearchInferencer(BaseInferencer):
    """Build it once, then call it on a path, a folder, a BGR array, a Pillow image or a list.

    >>> inferencer = PersonSearchInferencer('my_model')
    >>> people = inferencer('scene.jpg')['predictions'][0]
    >>> people['bboxes'], people['scores'], people['embeddings'], people['domain']

    Embeddings are comparable only within one ``domain``. Pin it to compare across pictures, or
    use a ``PersonIndex``, which embeds a query under every bank.

    Args:
        model: A model folder, or a config, its path or its name in the zoo.
        weights: With a config: the model folder.
        device: By default the GPU, if there is one.
        show_progress: On a terminal.
    """

    def __init__(
        self,
        model: str | Path | Config | None = None,
        weights: str | Path | None = None,
        device: str | None = None,
        show_progress: bool = True,
    ) -> None:
        if isinstance(model, str | Path) and weights is None and Path(model).suffix != '.py':
            model, weights = None, model
        if weights is None:
            raise InputError('give a model folder, alone or as the weights of a config')
        blank = None
        if model is not None:
            load_plugins()
            with blame('the config'), DefaultScope.overwrite_default_scope('mmpops'):
                cfg = model if isinstance(model, Config) else Config.fromfile(_config_file(model))
                blank = MODELS.build(copy.deepcopy(cfg.model))
        self.model: SearchModel = open_model(weights, device, blank)
        self.pipeline, self.show_progress = self._init_pipeline(None), show_progress

    def __call__(
        self,
        inputs: PictureLike | Sequence[PictureLike],
        return_datasamples: bool = False,
        batch_size: int = 1,
        *,
        boxes: Sequence | None = None,
        domain: str | None = None,
        out_dir: str | Path = '',
        show: bool = False,
        return_vis: bool = False,
        draw_pred: bool = True,
        no_save_vis: bool = False,
        no_save_pred: bool = True,
        pred_score_thr: float = 0.3,
        print_result: bool = False,
    ) -> dict[str, list]:
        """Returns ``predictions`` and ``visualization``, each in the order of the inputs.

        Args:
            inputs: A folder stands for the pictures below it.
            return_datasamples: In place of JSON-ready dicts. The metainfo is the route.
            batch_size: It changes no result.
            boxes: For each picture, corners (n, 4) to embed in place of detecting.
            domain: Use this bank, and do not route.
            out_dir: Receives ``vis/<number>_<name>.jpg`` and ``preds/<number>_<name>.json``.
            show: Open each drawing in the system's viewer.
            return_vis: Also return the drawings, as RGB arrays.
            draw_pred: Without it, the drawings have no boxes.
            no_save_vis, no_save_pred: Leave those out of ``out_dir``.
            pred_score_thr: Less confident people are not drawn.
            print_result: Print each prediction.
        """
        inputs = self._inputs_to_list(inputs)
        if boxes is not None and len(boxes) != len(inputs):
            raise InputError(f'boxes needs one entry a picture: {len(inputs)}, not {len(boxes)}')
        results: dict[str, list] = dict(predictions=[], visualization=[])
        saves_vis = bool(out_dir) and not no_save_vis
        answers = self._answers(inputs, boxes, batch_size, domain)
        if self.show_progress:
            answers = iter(with_progress(answers, 'Inference', len(inputs)))
        for number, (pixels, people) in enumerate(answers):
            stem = Path(own).stem if isinstance(own := inputs[number], str | Path) else 'array'
            name = f'{number:06}_{stem[:50]}'
            results['predictions'].append(self.postprocess(people, return_datasamples))
            if saves_vis or return_vis or show:
                drawing = self.visualize(pixels, people, pred_score_thr if draw_pred else np.inf)
                results['visualization'] += [np.array(drawing)] if return_vis else []
            if show:
                drawing.show(name)
            if saves_vis:
                write_bytes(Path(out_dir, 'vis', f'{name}.jpg'), encoded(drawing, 'JPEG', 90))
            if out_dir and not no_save_pred:
                write_json(Path(out_dir, 'preds', f'{name}.json'), self.postprocess(people))
            if print_result:
                print(self.postprocess(people))
        return results

    def forward(
        self,
        pictures: Sequence[np.ndarray],
        boxes: Sequence | None = None,
        domain: str | None = None,
    ) -> list[Found]:
        """The people in each BGR picture (H, W, 3), or its ``boxes`` as people."""
        routes = [Route(domain)] * len(pictures) if domain else None
        if boxes is None:
            return self.model.find(pictures, routes)
        if not self.model.embedding_width:
            raise InputError('the model only detects, so it cannot embed boxes')
        return self.model.embed(pictures, list(map(checked_boxes, boxes, pictures)), routes)

    def visualize(self, pixels: np.ndarray, people: Found, min_score: float) -> Image.Image:
        image = Image.fromarray(pixels[..., ::-1])
        for box in people.boxes[people.scores >= min_score].tolist():
            ImageDraw.Draw(image).rectangle(box, outline=GREEN, width=1 + max(image.size) // 400)
        return image

    def postprocess(self, people: Found, as_sample: bool = False) -> dict | DetDataSample:
        arrays = dict(bboxes=people.boxes, scores=people.scores, labels=people.labels)
        arrays |= dict(embeddings=people.embeddings) if self.model.embedding_width else {}
        if not as_sample:
            return {name: array.tolist() for name, array in arrays.items()} | people.route._asdict()
        instances = InstanceData(**{name: torch.from_numpy(a) for name, a in arrays.items()})
        return DetDataSample(metainfo=people.route._asdict(), pred_instances=instances)

    def _init_pipeline(self, cfg: None) -> Callable[[PictureLike], np.ndarray]:
        """The model resizes, once it has routed. So all that is left is to read."""
        return as_pixels

    def _inputs_to_list(self, inputs: object) -> list:
        pictures: list = []
        for entry in inputs if isinstance(inputs, list | tuple) else [inputs]:
            if isinstance(entry, str | Path) and Path(entry).is_dir():
                pictures += [Path(entry, name) for name in list_images(Path(entry))]
            else:
                pictures.append(entry)
        return pictures

    def _answers(
        self, inputs: list, boxes: Sequence | None, batch_size: int, domain: str | None
    ) -> Iterator[tuple[np.ndarray, Found]]:
        if batch_size < 1:
            raise InputError(f'batch_size must be a positive integer, not {batch_size}')
        groups = batches(range(len(inputs)), batch_size)
        for numbers, reads in read_ahead(lambda number: self.pipeline(inputs[number]), groups):
            pictures = [read.result() for read in reads]
            own_boxes = None if boxes is None else [boxes[number] for number in numbers]
            yield from zip(pictures, self.forward(pictures, own_boxes, domain))


def _config_file(model: str | Path) -> Path:
    """A path as it is, or the file of the zoo that has this name."""
    zoo = {file.stem: file for file in config_folder().glob('[!_]*/*.py')}
    return zoo.get(str(model), Path(model))
