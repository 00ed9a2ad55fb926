"""Weights from the Hugging Face hub, at the revisions that were tested."""

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

from mmpops.errors import InputError

REVISIONS = {
    'facebook/detr-resnet-50': '1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b',
    'google/siglip2-base-patch16-224': '75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2',
    'timm/resnet18.tv_in1k': 'bbd144b3e5565108aad885f145491d11bc6ce807',
    'timm/resnet50.tv_in1k': '78f3ecfdb38e06d9b8397f662e7ab8fee96026fa',
    'timm/swin_tiny_patch4_window7_224.ms_in22k_ft_in1k': (
        'd80a6aa3419a7f825d780d7dfe7fbf78f4a65039'
    ),
}


def download(name: str, file: str) -> str:
    """The path of a model's file in the hub's cache. ``name@revision`` chooses a revision.

    At a pinned revision, a file that is in the cache needs no network.
    """
    name, _, revision = name.partition('@')
    try:
        return hf_hub_download(name, file, revision=revision or REVISIONS.get(name))
    except LocalEntryNotFoundError as error:
        raise InputError(
            f'{name} must be downloaded once, but huggingface.co cannot be reached. Check the '
            'network and HF_HUB_OFFLINE, or copy ~/.cache/huggingface from a machine that has it'
        ) from error
