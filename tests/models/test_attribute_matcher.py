import pytest
import torch
from torch.testing import assert_close

from mmpops.models import AttributeMatcher


def signature_of(matcher, **values):
    signature = matcher.new_signature()
    signature.load_state_dict({key: torch.tensor([value]) for key, value in values.items()})
    return signature


def test_scores_and_losses_by_hand():
    matcher = AttributeMatcher(channels=2, num_attributes=2)
    signature = signature_of(matcher, projections=[[1.0, 0], [1, 1]], prototypes=[[2.0, 0], [0, 5]])
    scenes = torch.tensor([[3.0, 4]])
    assert_close(matcher.attribute_scores(scenes, [signature]).flatten(), torch.tensor([1, 0.8]))
    assert matcher(scenes, [signature]).item() == pytest.approx(0.9)
    losses = matcher.loss(scenes.repeat(3, 1), signature)
    assert losses['loss_attribute'].item() == pytest.approx(0.1 * 0.2)
    assert losses['loss_diversity'].item() == pytest.approx(0.1 * 2 * 0.5)


def test_without_projections_the_score_is_a_cosine():
    matcher = AttributeMatcher(channels=2, num_attributes=1, projections=False)
    signatures = [signature_of(matcher, prototypes=[k]) for k in ([1.0, 0], [0, 2.0])]
    assert_close(matcher(torch.tensor([[3.0, 4]]), signatures), torch.tensor([[0.6, 0.8]]))
