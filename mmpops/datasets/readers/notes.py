"""Counts what a reader leaves out or assumes, and puts it into sentences."""

from collections import Counter


def counted(count: int, noun: str) -> str:
    plural = {'box': 'boxes', 'identity': 'identities'}.get(noun, f'{noun}s')
    return f'{count} {noun if count == 1 else plural}'


class Tally:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._remarks: dict[str, None] = {}

    def count(self, action: str, noun: str, reason: str, number: int = 1) -> None:
        """Adds to the note "{action} {number} {noun}s {reason}."."""
        self._counts[action, noun, reason] += number

    def leave_out(self, noun: str, reason: str, number: int = 1) -> None:
        self.count('Left out', noun, reason, number)

    def remark(self, sentence: str) -> None:
        self._remarks[sentence] = None

    def notes(self) -> list[str]:
        counts = (+self._counts).items()
        notes = [f'{action} {counted(n, noun)} {reason}.' for (action, noun, reason), n in counts]
        return notes + list(self._remarks)
