"""``mmpops new``."""

from argparse import ArgumentParser, Namespace

from mmpops.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, model='the model folder to make')
    add, source = parser.add_argument, 'NAME_OR_FILE'
    add('--detector', metavar=source, help='on the hub, ONNX, OpenVINO, or a config of mmdet')
    add('--embedder', metavar=source, help='on the hub, ONNX, OpenVINO, OSNet, or trained by you')
    add('--detector-checkpoint', metavar='FILE', help="the weights of mmdet's config")
    inputs = 'rgb or bgr, then -imagenet, -1, -255 or -signed; for ONNX and OpenVINO files'
    for role in ('detector', 'embedder'):
        add(f'--{role}-input', metavar='CONVENTION', help=inputs)
        add(f'--{role}-size', nargs=2, type=flags.count, metavar=('HEIGHT', 'WIDTH'))
    add('--person-class', type=int, metavar='N', help="the detector's class of people")
    add('--min-score', type=float, metavar='S', help="the detector's least score of a person")
    smallest = 'the height from which people must be found; default 64'
    add('--smallest', type=flags.count, metavar='PIXELS', help=smallest)
    flags.switches(parser, unchecked='do not try the networks on test pictures first')


def run(args: Namespace) -> None:
    """Make a model from a ready detector and a ready embedder."""
    from mmpops.errors import printable
    from mmpops.two_step.making import new

    print('\n'.join(map(printable, new(**flags.keywords(args)))))
    print(f'Made {args.model}. It can index footage as it is.')
