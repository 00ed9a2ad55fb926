"""``mmpops search``."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

from mmpops.cli import flags
from mmpops.errors import InputError, tell


def model_of(args: Namespace) -> str:
    from mmpops.search.store import Store

    return args.model or (Store(args.index).model() or ('',))[0]


def add_arguments(parser: ArgumentParser) -> None:
    flags.positionals(parser, index=flags.INDEX)
    add, corners = parser.add_argument, ('X1', 'Y1', 'X2', 'Y2')
    add('queries', metavar='QUERY', nargs='+', help='a scene, a crop of a person, or a video')
    add('--box', nargs=4, type=float, action='append', metavar=corners, help='the person')
    add('--at', action='append', metavar='TIME', help='in a video: 83.5 or 1:23.5')
    add('--top', type=flags.count, default=10, metavar='K', help='results a query; default 10')
    add('--threshold', type=float, help='a match has this similarity; by default it is likely')
    add('--source', action='append', metavar='PATH', help='search only this file or folder')
    add('--model', help='by default, the model that made the index')
    add('--html', metavar='FILE', help='write a page of the results')
    add('--png', metavar='FILE', help='write a picture of the results')
    flags.switches(parser, crop='each query is a crop', matches_only='leave out the other results')
    flags.switches(parser, together='all queries show one person')
    flags.add(parser, 'rotate', 'import', 'json')


def run(args: Namespace) -> None:
    """Find a person in an index."""
    from mmpops.files import write_bytes
    from mmpops.search import answers
    from mmpops.search.index import PersonIndex
    from mmpops.search.matches import check_ranking
    from mmpops.search.questions import AmbiguousScene, Question

    questions = [Question(*row, args.crop, args.rotate) for row in _rows(args)]
    groups = [questions] if args.together else [[question] for question in questions]
    _check_outputs(args, answers.MAX_PANELS // len(groups))
    check_ranking(args.top, args.threshold)
    found = []
    with redirect_stdout(sys.stderr):  # MMEngine logs to standard output
        index = PersonIndex(args.index, args.model)
        for group in groups:
            try:
                subjects = list(map(index.subject_of, group))
            except AmbiguousScene as scene:
                if args.png:
                    write_bytes(Path(args.png), answers.choices_as_png(scene.pixels, scene.boxes))
                hint = f'{args.png} shows them.' if args.png else 'Add --png FILE to see them.'
                raise InputError(f'{scene}\n{hint}') from None
            probes = list(map(index.embed, subjects))
            matches = index.look_up(probes, args.top, args.threshold, args.source)
            matches = [match for match in matches if match.match or not args.matches_only]
            title = ' and '.join(dict.fromkeys(question.title for question in group))
            found.append(answers.Answer(title, subjects, matches))
    if count := index.store.count_unfinished():
        tell([f'Only partly indexed: {count} of the files in {args.index}.'])
    if gone := {m.source for answer in found for m in answer.matches if m.state != 'present'}:
        tell([f'Missing or replaced since they were indexed: {len(gone)} files.'])
    if args.json:
        lists = [[match.to_json() for match in answer.matches] for answer in found]
        print(json.dumps(lists if len(lists) > 1 else lists[0]))
    else:
        print('\n\n'.join(answers.as_text(answer, args.threshold) for answer in found))
    if args.png:
        write_bytes(Path(args.png), answers.as_png(found))
    if args.html:
        write_bytes(Path(args.html), answers.as_html(found))


def _rows(args: Namespace) -> list[tuple[str, list[float] | None, str | None]]:
    """QUERY, ``--box`` and ``--at`` are each given once for all questions, or once for each."""
    from mmpops.media.listing import is_video

    columns = [args.queries, args.box or [None], args.at or [None]]
    count = max(map(len, columns))
    if any(len(column) not in (1, count) for column in columns):
        raise InputError(f'give QUERY, --box and --at either once or {count} times each')
    rows = list(zip(*(column * (count // len(column)) for column in columns)))
    if len(columns[2]) == 1 and any(map(is_video, args.queries)):  # then the time is for the videos
        return [(query, box, at if is_video(query) else None) for query, box, at in rows]
    return rows


def _check_outputs(args: Namespace, most: int) -> None:
    from mmpops.files import check_output

    outputs = (args.png, 'picture', ['.png']), (args.html, 'page', ['.html', '.htm'])
    for output, kind, suffixes in (own for own in outputs if own[0]):
        if args.top > most:
            raise InputError(f'{output}: can show at most {most} results a query; lower --top')
        if Path(output).suffix.lower() not in suffixes:
            raise InputError(f'{output}: the name must end in {suffixes[0]}')
        if os.path.realpath(output) in map(os.path.realpath, args.queries):
            raise InputError(f'{output}: is a query, and would be overwritten')
        check_output(Path(output), kind)
