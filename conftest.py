"""Every test, and every notebook that nbval runs, uses the smoke profile and a results folder of its own."""

import signal
from tempfile import TemporaryDirectory

import pytest


@pytest.fixture(autouse=True)
def journals_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache" / name)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `cipherbench` in this process, in an empty folder, and returns what it printed."""
    from cipherbench.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        try:
            returned = main(words)
        except SystemExit as stop:
            returned = stop.code
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


def pytest_collection_modifyitems(items):
    """A file's tests run on one worker. The longest files start first, so that none is left running alone."""
    longest = ("test_repository_pipeline", "test_colab", "test_gpu_host", "test_cuda_", "test_small_pipeline")
    items.sort(key=lambda item: not (item.path.name.startswith(longest) or item.path.suffix == ".ipynb"))


def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts by ignoring Ctrl-C.
    results, environment = TemporaryDirectory(prefix="cipherbench-results-"), pytest.MonkeyPatch()
    environment.setenv("CIPHERBENCH_PROFILE", "smoke")
    environment.setenv("CIPHERBENCH_RESULTS", results.name)
    config.add_cleanup(results.cleanup)
    config.add_cleanup(environment.undo)
