import numpy as np
from support import TEXTS

from fewrank.models.classifier import Classifier, Head


def test_a_theme_less_likely_than_the_others_together_is_uncertain(encoder):
    def classify(chances):
        weights = np.zeros((encoder.card.width + 1, 3), np.float32)
        weights[-1] = np.log(chances)
        [found] = Classifier(encoder, Head(["a", "b", "c"], weights)).classify(TEXTS[:1])
        return found.label, round(found.probability, 3), found.uncertain

    assert classify([0.3, 0.4, 0.3]) == ("b", 0.4, True)
    assert classify([0.2, 0.2, 0.6]) == ("c", 0.6, False)
