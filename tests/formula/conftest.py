import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Four positive predictors, a factor and a response, under text row labels."""
    rng = np.random.default_rng(0)
    index = [f"s{i}" for i in range(36)]
    frame = pd.DataFrame(rng.uniform(1, 2, (36, 4)), index, list("abcd"))
    return frame.assign(g=list("vuw") * 12, y=rng.normal(size=36))
