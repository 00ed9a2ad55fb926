"""Signs that pictures do not suit the model that looks for people in them."""

_NARROWEST_SCENE = 240
_SHRUNK_A_LOT = 2


def is_narrow(width: int, height: int) -> bool:
    """Upright and too small to be a scene, so most likely a crop of one person."""
    return width < min(height, _NARROWEST_SCENE)


def framing_notes(narrow: int, shrunk: float, unfamiliar: int) -> list[str]:
    """Given how many pictures are narrow or unfamiliar, and the most that one was shrunk."""
    notes = []
    if narrow:
        notes.append(
            f'{narrow} pictures are small and upright, like crops of one person. They are read as '
            'whole scenes, so their people may be missed or found in parts. If the camera lies on '
            'its side, add --rotate 90 or --rotate 270.'
        )
    if shrunk >= _SHRUNK_A_LOT:
        notes.append(
            f'Pictures were made up to {shrunk:.1f} times smaller to fit their domain, so small '
            'people may be missed. `mmpops learn` on such footage chooses a size that suits it.'
        )
    if unfamiliar:
        notes.append(
            f'{unfamiliar} pictures are unlike every learned domain; '
            '`mmpops learn` on such footage gives better matches.'
        )
    return notes
