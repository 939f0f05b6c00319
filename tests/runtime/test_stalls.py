import pytest

from cardhall_runtime.stalls import StallDetector


def pulse_after(gaps_s):
    """A pulse that began at 1 s and beat before each of the gaps, and the time after them."""
    now = 1_000
    stalls = StallDetector(lambda: now, stall_ms=2_000)
    for gap_s in gaps_s:
        stalls.beat()
        now += gap_s * 1_000
    return stalls, now


@pytest.mark.parametrize(
    ("gaps_s", "dated_ms"),
    [
        pytest.param([1, 2, 1], 5_000, id="never stalled"),
        pytest.param([5], 1_000, id="on waking"),
        pytest.param([5, 1], 1_000, id="catching up"),
        pytest.param([5, 1, 1], 8_000, id="caught up"),
        pytest.param([5, 1, 5], 1_000, id="again before catching up"),
        pytest.param([5, 1, 1, 5], 8_000, id="again after catching up"),
    ],
)
def test_a_request_dates_from_before_a_stall_until_the_process_has_caught_up(gaps_s, dated_ms):
    stalls, now = pulse_after(gaps_s)

    assert stalls.earliest(now) == dated_ms


@pytest.mark.parametrize(
    ("gaps_s", "since_ms", "stalled"),
    [
        pytest.param([1, 2, 1], 0, False, id="never stalled"),
        pytest.param([5], 6_000, True, id="before the next beat"),
        pytest.param([5, 1], 6_000, True, id="as it ended"),
        pytest.param([5, 1], 6_001, False, id="after it ended"),
    ],
)
def test_a_stall_counts_against_any_time_up_to_its_end(gaps_s, since_ms, stalled):
    stalls, _ = pulse_after(gaps_s)

    assert stalls.stalled_since(since_ms) is stalled
