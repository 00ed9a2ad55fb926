import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference import ReferenceOIM
from torch.nn.functional import normalize
from torch.testing import assert_close

from mmpops.models import OIMLoss


def test_loss_and_memory_by_hand():
    oim = OIMLoss(2, num_identities=2, queue_size=1, scale=1)
    oim.memory[0] = torch.tensor([1.0, 0])
    loss = oim(torch.tensor([[0.6, 0.8], [0, 1]]), torch.tensor([0, -1]))
    p = math.exp(0.6) / (math.exp(0.6) + 2)  # the two empty rows have logit 0
    assert loss.item() == pytest.approx(-((1 - p) ** 2) * math.log(p))
    assert_close(oim.memory, torch.tensor([[2 / 5**0.5, 1 / 5**0.5], [0, 0], [0, 1]]))


@given(st.lists(st.lists(st.integers(-1, 3), max_size=12), min_size=1, max_size=4))
def test_equals_the_literal_version(batches):
    torch.manual_seed(0)
    ours, literal = OIMLoss(5, 4, 3), ReferenceOIM(4, 3, 5)
    for identities in batches:
        x = normalize(torch.randn(len(identities), 5)).requires_grad_()
        losses = [oim(x, torch.tensor(identities, dtype=torch.long)) for oim in (ours, literal)]
        assert_close(*losses, atol=1e-4, rtol=1e-4)
        assert_close(*(torch.autograd.grad(loss, x) for loss in losses), atol=1e-4, rtol=1e-4)
        assert_close(ours.memory, torch.cat([literal.table, literal.queue]))


def test_earlier_domains_are_fixed_negatives():
    oim = OIMLoss(2, num_identities=1, scale=1, gamma=0)
    oim(torch.tensor([[1.0, 0]]), torch.tensor([0]))
    oim.start_domain(1, 0)
    loss = oim(torch.tensor([[1.0, 0]]), torch.tensor([0]))
    assert loss.item() == pytest.approx(math.log(1 + math.e))
    assert oim.past.tolist() == [[1, 0]]


def test_memory_ignores_embeddings_that_are_not_finite():
    oim = OIMLoss(2, 1, 1)
    oim(torch.full((2, 2), math.nan), torch.tensor([0, -1]))
    assert not oim.memory.any()
