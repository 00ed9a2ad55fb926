"""What one call added to an index, and all that the user should hear about it."""

from collections import Counter
from dataclasses import dataclass, field

from mmpops.errors import some
from mmpops.media.framing import framing_notes
from mmpops.media.listing import ignored_notes


@dataclass
class Summary:
    """Counts of files, unless said otherwise.

    Attributes:
        files, pictures, people: That were indexed.
        unfamiliar: Pictures that are unlike every learned domain.
        crops: Images that were taken as one person each, being small and upright.
        narrow: Frames of video that are small and upright.
        still: Detections that were left out because they never move.
        shrunk: The most times that a picture was made smaller for the model.
        unchanged: Already indexed.
        recognised: Moved or copied: their content is indexed under another path.
        changed: Indexed anew in place of an earlier version.
        replaced: Paths that now hold other footage. The people of the earlier file are kept.
        missing: Indexed files in these folders that are no longer there.
        problems: Each unreadable file and the cause.
        notes: Each file that was read only in part, and why.
        ignored: Other files, by suffix.
    """

    files: int = 0
    pictures: int = 0
    people: int = 0
    unfamiliar: int = 0
    crops: int = 0
    narrow: int = 0
    still: int = 0
    shrunk: float = 1.0
    unchanged: int = 0
    recognised: int = 0
    changed: int = 0
    replaced: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ignored: Counter[str] = field(default_factory=Counter)

    def sentences(self) -> list[str]:
        """All but the ``problems`` and ``notes``."""
        counts = {'indexed': self.files, 'unchanged': self.unchanged}
        counts['unreadable'] = len(self.problems)
        if self.recognised:
            counts['moved or copied'] = self.recognised
        files = ', '.join(f'{count} {what}' for what, count in counts.items())
        lines = [f'Indexed {self.people} people in {self.pictures} pictures. Files: {files}.']
        if self.crops:
            lines.append(
                f'{self.crops} pictures are small and upright, and were taken as crops of one '
                'person. If they are scenes on their side, add --rotate 90 or --rotate 270.'
            )
        if self.still:
            lines.append(f'Left out {self.still} detections of things that never move.')
        if self.changed:
            lines.append(f'Changed, and replaced by their new version: {self.changed} of these.')
        if self.replaced:
            lines.append(f'Replaced by other footage: {some(self.replaced)}.')
        if self.missing:
            lines.append(f'Missing: {some(self.missing)}.')
        if self.replaced or self.missing:
            lines.append(
                'The people of such files stay in the index. If the files have moved, index them '
                'where they are now. `mmpops forget INDEX --gone` deletes them.'
            )
        lines += ignored_notes(self.ignored)
        return lines + framing_notes(self.narrow, self.shrunk, self.unfamiliar)
