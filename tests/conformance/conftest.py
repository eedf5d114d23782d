import importlib
import inspect
import pkgutil

import pytest

from tests.conformance import adapters
from tests.conformance.adapter import Adapter, Can
from tests.support.proxy import Proxy


def all_adapters():
    for found in pkgutil.iter_modules(adapters.__path__):
        module = importlib.import_module(f"{adapters.__name__}.{found.name}")
        for _, member in inspect.getmembers(module, inspect.isclass):
            if issubclass(member, Adapter) and member.__module__ == module.__name__:
                yield member


def pytest_generate_tests(metafunc):
    """A test that takes `store` runs for each adapter that can do what its `needs` mark names."""
    if "store" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("needs")
        able = [kind for kind in all_adapters() if (mark.args[0] if mark else Can(0)) in kind.can]
        metafunc.parametrize("store", able, indirect=True, ids=lambda kind: kind.__name__.lower())


@pytest.fixture
def store(request):
    return request.param(request)


@pytest.fixture
def proxy(store):
    """Stands between weir and the store, for endpoints made from now on."""
    with Proxy(store.port) as running:
        store.port = running.port
        yield running
