"""``mmpops search``."""

import json
import os
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from mmpops.errors import InputError, printable
from mmpops.evaluation.report import markdown_table
from mmpops.files import check_output, write_bytes
from mmpops.search.answers import MAX_PANELS, Answer, as_html, as_png, choices_as_png
from mmpops.search.index import PersonIndex
from mmpops.search.matches import MATCH_THRESHOLD, Match, box_text, check_ranking, clock, to_seconds
from mmpops.search.questions import AmbiguousScene, Question, Subject


def run(args: Namespace) -> None:
    questions = _questions(args)
    threshold = MATCH_THRESHOLD if args.threshold is None else args.threshold
    check_ranking(args.top, threshold)
    answers = []
    with redirect_stdout(sys.stderr):  # MMEngine logs to standard output
        index = PersonIndex(args.index, args.model)
        for question in questions:
            subject = _subject(index, question, args.png)
            found = index.look_up(index.embed(subject), args.top, threshold, args.source)
            name = question.name + (
                '' if question.at is None else f' at {clock(to_seconds(question.at))}'
            )
            matches = [match for match in found if match.match or not args.matches_only]
            answers.append(Answer(name, subject.pixels, subject.box, matches))
    if count := index.store.count_unfinished():
        print(f'Only partly indexed: {count} of the files in {args.index}.', file=sys.stderr)
    if gone := {m.source for answer in answers for m in answer.matches if m.state != 'present'}:
        print(f'Missing or replaced since they were indexed: {len(gone)} files.', file=sys.stderr)
    if args.json:
        lists = [[match.to_json() for match in answer.matches] for answer in answers]
        print(json.dumps(lists if len(lists) > 1 else lists[0]))
    else:
        print('\n\n'.join(_as_text(answer, threshold) for answer in answers))
    if args.png:
        write_bytes(Path(args.png), as_png(answers))
    if args.html:
        write_bytes(Path(args.html), as_html(answers, threshold))


def _subject(index: PersonIndex, question: Question, png: str | None) -> Subject:
    try:
        return index.subject_of(question)
    except AmbiguousScene as scene:
        if png:
            write_bytes(Path(png), choices_as_png(scene.pixels, scene.boxes))
        hint = f'{png} shows them.' if png else 'Add --png FILE to see them.'
        raise InputError(f'{scene}\n{hint}') from None


def _questions(args: Namespace) -> list[Question]:
    """QUERY, ``--box`` and ``--at`` are each given once for all questions, or once for each."""
    columns = [args.queries, args.box or [None], args.at or [None]]
    count = max(map(len, columns))
    if any(len(column) not in (1, count) for column in columns):
        raise InputError(f'give QUERY, --box and --at either once or {count} times each')
    if (args.png or args.html) and count * args.top > MAX_PANELS:
        raise InputError(f'a picture or page shows at most {MAX_PANELS} results; lower --top')
    outputs = (args.png, 'picture', ['.png']), (args.html, 'page', ['.html', '.htm'])
    for output, kind, suffixes in (own for own in outputs if own[0]):
        if Path(output).suffix.lower() not in suffixes:
            raise InputError(f'{output}: the name must end in {suffixes[0]}')
        if os.path.realpath(output) in map(os.path.realpath, args.queries):
            raise InputError(f'{output}: is a query, and would be overwritten')
        check_output(Path(output), kind)
    rows = zip(*(column * (count // len(column)) for column in columns))
    return [Question(query, box, at, args.crop, args.rotate) for query, box, at in rows]


def _as_text(answer: Answer, threshold: float) -> str:
    subject = 'a crop' if answer.box is None else f'box {box_text(answer.box)}'
    lines = [f'{printable(answer.name)}, {subject}']
    if not any(match.match for match in answer.matches):
        lines.append(f'No match: nobody reaches a similarity of {threshold:g}.')
    rows = [
        [
            _file_of(m),
            m.span,
            box_text(m.box),
            m.figure,
            'yes' if m.match else 'no',
        ]
        for m in answer.matches
    ]
    table = markdown_table(['Source', 'Time', 'Box', 'Similarity', 'Match'], rows)
    return '\n'.join(lines + [table] * bool(rows))


def _file_of(match: Match) -> str:
    state = '' if match.state == 'present' else f' ({match.state})'
    return printable(match.source.removeprefix(os.getcwd() + os.sep)) + state
