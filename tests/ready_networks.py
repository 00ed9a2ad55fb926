"""Small networks as ONNX files, and made-up descriptions of people."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mmpops.runtime.spaces import Sightings
from mmpops.two_step import colour

PORTRAIT = np.array([96.0, 190, 352, 480])  # where the trial's photograph shows its person


def save_onnx(path, nodes, inputs, outputs, **constants):
    def ports(shapes):
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    weights = [numpy_helper.from_array(np.asarray(v, 'f4'), k) for k, v in constants.items()]
    nodes = [
        helper.make_node(op, a.split(), b.split(), **(c[0] if c else {})) for op, a, b, *c in nodes
    ]
    graph = helper.make_graph(nodes, 'test', ports(inputs), ports(outputs), weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid('', 13)]), path)
    return path


def write_detector(path, box=PORTRAIT):
    """A YOLOv8 that sees one person at ``box``, unless its input lies outside 0 to 1."""
    boxes, scores = np.zeros((2, 1, 5, 8400))
    boxes[0, :4, 0], scores[0, 4, 0] = [*(box[:2] + box[2:]) / 2, *box[2:] - box[:2]], 0.9
    nodes = [
        ('Clip', 'x zero one', 'inside'),
        ('Sub', 'x inside', 'outside'),
        ('ReduceL1', 'outside', 'excess', dict(keepdims=0)),
        ('Neg', 'excess', 'penalty'),
        ('Exp', 'penalty', 'gate'),
        ('Mul', 'scores gate', 'gated'),
        ('Add', 'boxes gated', 'y'),
    ]
    constants = dict(zero=0, one=1, boxes=boxes, scores=scores)
    return save_onnx(path, nodes, dict(x=[1, 3, 640, 640]), dict(y=[1, 5, 8400]), **constants)


def write_embedder(path, shape=('n', 3, 64, 32)):
    """A thumbnail of 8 x 4, which is blank unless its input is standardised."""
    nodes = [
        ('Transpose', 'x', 'planes', dict(perm=[0, 1, 2, 3] if shape[3] != 3 else [0, 3, 1, 2])),
        ('Tanh', 'planes', 'squashed'),
        ('AveragePool', 'squashed', 'small', dict(kernel_shape=[8, 8], strides=[8, 8])),
        ('Flatten', 'small', 'y'),
    ]
    return save_onnx(path, nodes, dict(x=shape), dict(y=[shape[0], 96]))


def site(seed, people=60, cameras=2, views=4, offset=1.0, first=0):
    """Sightings and their identities. ``seed`` is of the place, and ``first`` of the people.

    Eight directions hold a person's pose, which is larger than what tells people apart.
    """
    width, rng = 32 + colour.WIDTH, np.random.default_rng([seed, first])
    poses = np.random.default_rng(0).normal(size=(8, width))
    offsets = offset * np.random.default_rng(seed).normal(size=(cameras, width))
    camera, person, _ = np.indices((cameras, people, views)).reshape(3, -1)
    looks = rng.normal(size=(people, 24)) @ np.random.default_rng(1).normal(size=(24, width)) / 5
    noise = 0.6 * rng.normal(size=(len(person), 8)) @ poses + 0.3 * rng.normal(
        size=(len(person), width)
    )
    rows = (looks[person] + offsets[camera] + noise).astype('f4')
    return Sightings(rows, np.arange(len(rows)), camera, np.full(len(rows), np.nan)), person
