import pytest

from reconciler.config import find
from reconciler.config.find import find_file
from reconciler.config.load import load
from reconciler.errors import CannotProceed


@pytest.fixture
def root(tmp_path, monkeypatch):
    for folder in ("work/deep", "config", "named", "given"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work/deep")
    monkeypatch.delenv("HEARTBEATS_FILE", raising=False)
    monkeypatch.setattr(find, "config_folder", lambda: tmp_path / "config")
    return tmp_path


def write(folder, name="heartbeats.yaml"):
    (folder / name).write_text("jobs: {}")
    return folder / name


def test_the_nearest_or_most_explicit_file_wins(root, monkeypatch):
    with pytest.raises(CannotProceed, match="heartbeats init"):
        find_file(None)
    for folder in ("config", "work", "work/deep"):
        assert write(root / folder) == find_file(None)
    monkeypatch.setenv("HEARTBEATS_FILE", str(write(root / "named")))
    assert find_file(None).parent.name == "named"
    assert write(root / "given") == find_file(root / "given")


@pytest.mark.parametrize("name", ["heartbeats.yml", "heartbeats.yaml.txt"])
def test_a_misnamed_file_is_not_passed_over_for_a_parents(root, name):
    write(root / "work")
    write(root / "work/deep", name)
    with pytest.raises(CannotProceed, match="Rename it"):
        find_file(None)


def test_a_named_file_that_is_missing_is_not_replaced_by_another(root, monkeypatch):
    write(root / "work")
    monkeypatch.setenv("HEARTBEATS_FILE", "gone.yaml")
    with pytest.raises(CannotProceed, match="which HEARTBEATS_FILE names"):
        find_file(None)


def test_a_link_stands_for_its_target(root):
    target, link = write(root / "given"), root / "link.yaml"
    link.symlink_to(target)
    assert load(link).path == target
    target.unlink()
    with pytest.raises(CannotProceed, match="Cannot read"):
        load(link)
