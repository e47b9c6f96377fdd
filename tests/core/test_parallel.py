import threading
import time

import pytest

from konomi.core.parallel import each, total, working


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_nested_work_comes_back_in_order(jobs):
    with working(jobs):
        found = each(lambda a: total(lambda b: ([(a, b)],), range(200))[0], range(7))
    assert found == [[(a, b) for b in range(200)] for a in range(7)]


def test_threads_really_share_the_work():
    meeting = threading.Barrier(3, timeout=30)
    with working(3):
        assert sorted(each(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


def test_the_first_failure_in_order_is_raised():
    def fail(piece):
        time.sleep(0.05 if piece == 0 else 0)
        raise ValueError(piece)

    with working(4), pytest.raises(ValueError, match="0"):
        each(fail, range(4))
