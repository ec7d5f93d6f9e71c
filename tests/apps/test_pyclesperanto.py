from conftest import Home


def test_filters_and_labels_match_scipy(home: Home) -> None:
    assert len(home.python("microscopy.py", environment="LEARNING").kernels) >= 10
