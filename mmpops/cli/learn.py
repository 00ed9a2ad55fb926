"""``mmpops learn``."""

from argparse import ArgumentParser, Namespace

from mmpops.cli import flags

TO_GO_ON, model_of = 'Run the same command again to finish.', flags.model_of


def add_arguments(parser: ArgumentParser) -> None:
    data = 'a dataset folder, a folder of images or videos, or a video'
    flags.positionals(parser, model=flags.MODEL, data=data)
    add = parser.add_argument
    add('--name', required=True, help=flags.NAME)
    add('--steps', type=flags.count, help='of training; by default, chosen from the data')
    add('--max-frames', type=flags.count, help='to sample without labels; default 600')
    add('--pretrain', metavar='DATA', help='with --one-step: boxes for the detector')
    flags.switches(parser, new='make MODEL too', ignore_labels='learn from the images alone')
    flags.switches(parser, one_step='with --new: train a PoPS+ model, and use no ready networks')
    flags.switches(parser, no_prompts='fit a two-step model without training')
    flags.add(parser, 'overwrite', 'rotate', 'import', *flags.READING)


def run(args: Namespace) -> None:
    """Add a domain to a model."""
    from mmpops.apis import learn

    learn(**flags.keywords(args))
    print(f'Added {args.name} to {args.model}.')
