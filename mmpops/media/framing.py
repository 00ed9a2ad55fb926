"""Signs that people in a picture are too large or too small for a model of whole scenes."""

_NARROWEST_SCENE = 240
_SHRUNK_A_LOT = 2


def is_narrow(width: int, height: int) -> bool:
    """Upright and too small to be a scene, so most likely a crop of one person."""
    return width < min(height, _NARROWEST_SCENE)


def framing_notes(narrow: int, shrunk: float) -> list[str]:
    """Given how many pictures are narrow, and the most times that one was made smaller."""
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
    return notes
