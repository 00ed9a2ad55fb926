from itertools import islice

from hypothesis import given
from hypothesis import strategies as st

from mmpops.datasets.loaders import StepSampler


@given(st.integers(1, 20), st.integers(1, 6), st.integers(0, 30))
def test_any_step_can_be_the_first(size, batch_size, first_step):
    whole = list(islice(StepSampler(size, batch_size, 7), 40))
    assert list(islice(StepSampler(size, batch_size, 7, first_step), 10)) == whole[first_step:][:10]
    epoch = whole[: len(StepSampler(size, batch_size, 7))]
    assert {index for batch in epoch for index, _ in batch} == set(range(size))
    assert {len(batch) for batch in whole} == {batch_size}
