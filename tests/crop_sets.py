"""Small crop sets in the layouts of the public ones."""

import cv2
import numpy as np


def write_crops(root, *names):
    """8 x 16 pictures of one grey."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(root / name), np.full((16, 8, 3), 99, np.uint8))
    return root


def market(root, people=8, shots=2):
    """Noisy people with a colour above and one below, in two cameras. Odd numbers train."""
    random = np.random.default_rng(0)
    for person in range(1, people + 1):
        clothes = random.integers(30, 225, (2, 1, 3)).repeat(16, 0).repeat(16, 1)
        for camera in (1, 2):
            folders = ['bounding_box_train'] if person % 2 else ['bounding_box_test']
            for shot, folder in enumerate(folders * shots + ['query'] * (1 - person % 2)):
                (root / folder).mkdir(parents=True, exist_ok=True)
                pixels = (clothes + random.integers(-30, 30, clothes.shape)).astype(np.uint8)
                cv2.imwrite(
                    str(root / folder / f'{person:04}_c{camera}s1_{shot:06}_00.png'), pixels
                )
    return root
