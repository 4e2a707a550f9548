import errno
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import pytest

from manyways.core.errors import InputError, ManywaysError, ModelError
from manyways.core.files import home
from manyways.models.embedded.progress import Startup
from manyways.models.embedded.weights import gguf_path


def prepare(name, startup=None):
    return gguf_path(name, threads=1, startup=startup or Startup())


@pytest.fixture
def hub(monkeypatch, checkpoint):
    """Serves the checkpoint's folder as every repository, and lists the requests."""
    requests = []

    def model_info(repository, **options):
        requests.append("list")
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=f.name) for f in checkpoint.iterdir()])

    def download(repository, file, revision, tqdm_class):
        requests.append(file)
        with tqdm_class(total=10, initial=0) as bar:
            bar.update(5)
        return str(checkpoint / file)

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return requests


def test_only_needed_files_are_fetched_and_only_once(hub, checkpoint, capsys):
    (checkpoint / "pytorch_model.bin").touch()
    with ThreadPoolExecutor(3) as pool:
        (path,) = set(pool.map(prepare, ["local:a/b"] * 3))
    assert prepare("local:a/b") == path
    assert path.parent == home() / "models"
    assert hub == ["list", "config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    printed = capsys.readouterr()
    assert "Downloading a/b/model.safetensors: 50%\n" in printed.err
    assert printed.out == ""


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub, checkpoint):
    (checkpoint / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(InputError, match="GGUF build"):
        prepare("local:a/b")
    assert hub == ["list", "config.json"]


def test_a_gguf_repository_gives_every_part_of_its_best_file(hub, checkpoint):
    parts = ["m-Q4_0-00001-of-00002.gguf", "m-Q4_0-00002-of-00002.gguf"]
    for file in [*parts, "m-f16.gguf", "m-Q8_0.gguf", "mmproj-Q4_0.gguf"]:
        (checkpoint / file).touch()
    assert prepare("local:a/b") == prepare("local:a/b") == checkpoint / parts[0]
    assert hub == ["list", *parts]
    assert prepare("local:a/b/m-f16.gguf") == checkpoint / "m-f16.gguf"
    with pytest.raises(InputError, match=r"has no typo\.gguf.*m-Q8_0\.gguf"):
        prepare("local:a/b/typo.gguf")


def test_no_network_is_named(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"Could not download a/b.*local:PATH\.gguf"):
        prepare("local:a/b")


def test_a_disk_that_fills_during_the_download_is_named(hub, monkeypatch):
    def fill(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fill)
    with pytest.raises(ManywaysError, match=r"No space left.*HF_HOME"):
        prepare("local:a/b")


def test_a_conversion_called_off_leaves_no_model(checkpoint):
    startup = Startup()
    startup.say = lambda line: startup.cancel()
    with pytest.raises(ModelError, match="stopped"):
        prepare(f"local:{checkpoint}", startup)
    assert not [file for file in (home() / "models").iterdir() if file.suffix != ".lock"]
