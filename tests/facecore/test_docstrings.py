import doctest

import pytest

import facecore

ESTIMATORS = [name for name in facecore.__all__ if hasattr(getattr(facecore, name), "get_params")]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_documents_its_parameters_and_its_example_runs(name):
    estimator = getattr(facecore, name)
    assert all(f"\n{parameter} : " in estimator.__doc__.replace("    ", "") for parameter in estimator().get_params())
    assert "Attributes\n" in estimator.__doc__
    example = doctest.DocTestParser().get_doctest(estimator.__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
