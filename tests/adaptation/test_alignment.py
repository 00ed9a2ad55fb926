import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from mmpops.adaptation.alignment import DomainAlignment, balance_for


def test_the_balance_gives_the_published_values():
    values = balance_for(11206, 5704), balance_for(5704, 11206), balance_for(9, 9)
    assert values == pytest.approx((0.021, 0.979, 0.5), abs=1e-3)


@pytest.mark.parametrize('in_source', [True, False])
def test_losses_and_reversed_gradients_equal_the_literal_version(in_source):
    torch.manual_seed(0)
    module = DomainAlignment((3, 4, 5), balance=0.3, hidden=8).eval()
    for weight in module.parameters():
        weight.data.normal_(std=0.5)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 3, 4, 4), (5, 4), (5, 5))]
    images = torch.tensor([0, 1, 1, 1, 1])  # uneven, and the second image is padded
    losses = module(inputs[0], [(4, 4), (2, 3)], images, *inputs[1:], in_source)

    logits = module.image(inputs[0].permute(0, 2, 3, 1))
    by_image = logits[0].flatten(), logits[1, :2, :3].flatten()
    rois = [judge(x)[:, 0] for judge, x in zip(module.instances, inputs[1:])]
    image, detection, identity = (
        F.softplus(x if in_source else -x).mean() for x in (torch.cat(by_image), *rois)
    )
    means = torch.stack([by_image[index].sigmoid().mean() for index in images])
    gaps = [(means - x.sigmoid()).abs().mean() for x in rois]
    domain, agreement = (
        image + 0.3 * detection + 0.7 * identity,
        0.1 * (0.3 * gaps[0] + 0.7 * gaps[1]),
    )

    def gradients(loss, of):
        return torch.autograd.grad(loss, of, retain_graph=True)

    total, weights = sum(losses.values()), list(module.parameters())
    assert_close(total, domain + agreement)
    assert_close(gradients(total, inputs), gradients(0.1 * (agreement - domain), inputs))
    assert_close(gradients(total, weights), gradients(domain + agreement, weights))
