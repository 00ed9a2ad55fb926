import pytest
import torch
from helpers import batch, scene, small_model
from torch.testing import assert_close

from mmpops.inference.compiling import CAN_COMPILE, compile_blocks

pytestmark = pytest.mark.integration


@pytest.mark.skipif(not CAN_COMPILE, reason='this torch is never asked to compile')
def test_compiled_blocks_agree_and_new_sizes_compile_nothing():
    model, graphs = small_model(1).train(), []
    tunings = model.prompts(None, [model.domains[0].bank], 0)
    model.backbone.eval()

    def run(height, width):
        images = model.data_preprocessor.stack(
            batch(*[scene(0, height, width)] * 2)[0], torch.float32
        )
        out = model.backbone.run(images, range(1), tunings)[0]
        return out, torch.autograd.grad(out.square().mean(), model.domains[0].bank[0])

    sizes = [(96, 160), (128, 192), (256, 96), (160, 320)]
    expected = [run(*size) for size in sizes]
    limit = torch._dynamo.config.cache_size_limit
    compile_blocks(model, backend=lambda graph, _: graphs.append(graph) or graph)
    assert_close([run(*size) for size in sizes], expected, atol=1e-4, rtol=1e-4)
    assert len(graphs) == 2  # a plain block and a shifted one
    assert torch._dynamo.config.cache_size_limit == limit
