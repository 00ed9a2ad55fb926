"""People and their embeddings in pictures, after OpenMMLab's convention."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine import Config, DefaultScope
from mmengine.infer import BaseInferencer
from mmengine.structures import InstanceData
from PIL import Image, ImageDraw

from mmpops.compat import config_folder
from mmpops.engine.device import place
from mmpops.engine.model_folder import ModelFolder
from mmpops.errors import InputError, blame
from mmpops.files import write_bytes, write_json
from mmpops.media.images import as_pixels, checked_boxes, encoded
from mmpops.media.listing import list_images
from mmpops.progress_bar import with_progress
from mmpops.registry import MODELS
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
        self.folder = ModelFolder(weights)
        if model is None:
            self.model = self.folder.load()
        else:
            with blame('the config'), DefaultScope.overwrite_default_scope('mmpops'):
                cfg = model if isinstance(model, Config) else Config.fromfile(_config_file(model))
                self.model = MODELS.build(copy.deepcopy(cfg.model)).eval()
            self.folder.load_into(self.model)
        if not self.model.domains:
            raise InputError(f'{weights}: has learned no domain yet')
        self.model, self.show_progress = place(self.model, device), show_progress
        self.pipeline = self._init_pipeline(None)

    def __call__(
        self,
        inputs: Any,
        return_datasamples: bool = False,
        batch_size: int = 1,
        *,
        boxes: Sequence[Any] | None = None,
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
            return_datasamples: In place of JSON-ready dicts.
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
        for number, (pixels, sample) in enumerate(answers):
            stem = Path(own).stem if isinstance(own := inputs[number], str | Path) else 'array'
            name, prediction = f'{number:06}_{stem[:50]}', self.postprocess(sample)
            results['predictions'].append(sample if return_datasamples else prediction)
            if saves_vis or return_vis or show:
                drawing = self.visualize(pixels, sample, pred_score_thr if draw_pred else np.inf)
                results['visualization'] += [np.array(drawing)] if return_vis else []
            if show:
                drawing.show(name)
            if saves_vis:
                write_bytes(Path(out_dir, 'vis', f'{name}.jpg'), encoded(drawing, 'JPEG', 90))
            if out_dir and not no_save_pred:
                write_json(Path(out_dir, 'preds', f'{name}.json'), prediction)
            if print_result:
                print(prediction)
        return results

    @torch.no_grad()
    def forward(
        self, pictures: Sequence[np.ndarray], boxes: Sequence[Any] | None = None, **meta: Any
    ) -> list[DetDataSample]:
        """One sample, on the CPU, for each BGR picture (H, W, 3). ``meta`` steers the model."""
        images = [self.to_tensor(pixels) for pixels in pictures]
        samples = [DetDataSample(metainfo=meta) for _ in images]
        if boxes is None:
            return [sample.cpu() for sample in self.model.predict(images, samples)]
        if not self.model.with_reid:
            raise InputError(f'{self.folder.path}: only detects, so it cannot embed boxes')
        for sample, own, pixels in zip(samples, boxes, pictures):
            sample.query_boxes = torch.from_numpy(checked_boxes(own, pixels)).to(self.model.device)
        for sample in self.model.embed(images, samples):
            given = sample.query_boxes
            sure, labels = given.new_ones(len(given)), given.new_zeros(len(given)).long()
            sample.pred_instances = InstanceData(
                bboxes=given, scores=sure, labels=labels, embeddings=sample.query_embeddings
            )
        return [sample.cpu() for sample in samples]

    def to_tensor(self, pixels: np.ndarray) -> torch.Tensor:
        """(H, W, 3) to (3, H, W) on the model's device."""
        return (
            torch.from_numpy(np.require(pixels, None, ['C', 'W']))
            .to(self.model.device)
            .permute(2, 0, 1)
        )

    def visualize(self, pixels: np.ndarray, sample: DetDataSample, min_score: float) -> Image.Image:
        image, people = Image.fromarray(pixels[..., ::-1]), sample.pred_instances
        for box in people.bboxes[people.scores >= min_score].tolist():
            ImageDraw.Draw(image).rectangle(box, outline=GREEN, width=1 + max(image.size) // 400)
        return image

    def postprocess(self, sample: DetDataSample) -> dict[str, Any]:
        people = sample.pred_instances
        keys = 'bboxes', 'scores', 'labels', 'embeddings'
        arrays = {key: people.get(key).tolist() for key in keys if key in people}
        return dict(arrays, domain=sample.domain, unfamiliar=bool(sample.get('unfamiliar')))

    def _init_pipeline(self, cfg: Any) -> Any:
        """The model resizes, once it has routed. So all that is left is to read."""
        return as_pixels

    def _inputs_to_list(self, inputs: Any) -> list:
        pictures: list = []
        for entry in inputs if isinstance(inputs, list | tuple) else [inputs]:
            is_folder = isinstance(entry, str | Path) and Path(entry).is_dir()
            pictures += [Path(entry, n) for n in list_images(Path(entry))] if is_folder else [entry]
        return pictures

    def _answers(
        self, inputs: list, boxes: Sequence[Any] | None, batch_size: int, domain: str | None
    ) -> Iterator[tuple[np.ndarray, DetDataSample]]:
        if batch_size < 1:
            raise InputError(f'batch_size must be a positive integer, not {batch_size}')
        for start in range(0, len(inputs), batch_size):
            batch = slice(start, start + batch_size)
            pictures = list(map(self.pipeline, inputs[batch]))
            own_boxes = None if boxes is None else boxes[batch]
            yield from zip(pictures, self.forward(pictures, own_boxes, domain=domain))


def _config_file(model: str | Path) -> Path:
    """A path as it is, or the file of the zoo that has this name."""
    zoo = {file.stem: file for file in config_folder().glob('[!_]*/*.py')}
    return zoo.get(str(model), Path(model))
