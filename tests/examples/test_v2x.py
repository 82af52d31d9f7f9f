"""A few drops of the vehicles' world. scripts/check-references plays enough of them to test its details."""

import numpy as np
import pytest

import bandshare
from tests import ROOT
from tests.examples.v2x import REFERENCES, means_and_errors


@pytest.mark.parametrize("case", ["random, payload 6", "full power, payload 2", "random, payload 2, no quirks"])
def test_it_gives_the_reference_values(case):
    settings, *reference = REFERENCES[case]
    means, errors = means_and_errors(settings, 120)
    assert (np.abs(means - reference) < 3.5 * errors).all()


def test_it_passes_the_checks_of_a_model():
    folder = ROOT / "examples/v2x"
    assert bandshare.check_model(f"{folder / 'v2x.py'}:Streets", scenario=folder / "v2x.toml")
