import math

import numpy as np
import pytest

from fewrank.search.term_counts import TermCounts, TermStatistics


def test_bm25_worked_out_by_hand():
    texts = [np.array(x, np.uint32) for x in ([7, 7, 8, 9], [8], [9])]
    statistics = TermStatistics.empty().including(TermCounts.of(texts))
    # Term 7 is twice in the first of three texts, which is twice as long as the mean.
    rarity = math.log(1 + (3 - 1 + 0.5) / (1 + 0.5))
    expected = rarity * 2 * (1.2 + 1) / (2 + 1.2 * (1 - 0.75 + 0.75 * 2))
    only = TermCounts.of(texts, only=np.array([7], np.uint32))
    assert only.total(statistics.bm25(only)).tolist() == pytest.approx([expected, 0, 0])
