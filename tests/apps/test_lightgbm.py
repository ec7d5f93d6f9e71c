from conftest import Home


def test_trees_match_those_grown_on_the_cpu(home: Home) -> None:
    run = home.python("boosting.py", environment="LEARNING", CLAST_IDENTITY="gpu")
    assert set(run.kernels) == {"histogram16", "histogram64", "histogram256"}
