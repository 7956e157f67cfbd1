import pytest

from verishape.adapters import native_files


@pytest.fixture
def files_read_in_this_process(request, monkeypatch):
    """Starting a process for every file would take a minute. A test with "apart" in its name does start one."""
    if "apart" not in request.node.name:
        monkeypatch.setattr(native_files, "_answer_apart", native_files._answer)
