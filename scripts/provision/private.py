"""A private Ollama with a chat model and an embedder, kept in the cache folder.

Each stage leaves its mark last, so that the next run redoes only what was interrupted.
"""

import fcntl
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .api import Server
from .process import Environment, SetupError, run, say, step
from .serving import serve
from .venvs import ensure_venv

HERE = Path(__file__).parent
OLLAMA_VERSION = "0.24.0"


@dataclass(frozen=True)
class Model:
    name: str
    repository: str
    megabytes: int
    modelfile: Path
    options: tuple[str, ...] = ()
    needs_converting: bool = False
    """Whether Ollama cannot import its weights, so that to_gguf.py has to."""

    @property
    def stem(self) -> str:
        return self.name.replace(":", "-")

    @property
    def recipe(self) -> str:
        return f"{self.name} {self.repository} {self.options}\n{self.modelfile.read_text()}"


# Quantized, it writes twice as fast on a CPU.
CHAT = Model("smollm2:360m", "HuggingFaceTB/SmolLM2-360M-Instruct", 730, HERE / "smollm2.Modelfile", ("-q", "q8_0"))
# The smallest that follows its system prompt and passes the known answers of readings.
CHAT_3B = Model("smollm3", "HuggingFaceTB/SmolLM3-3B", 6200, HERE / "smollm3.Modelfile", needs_converting=True)
_OTHERS = (
    replace(CHAT, name="smollm2:1.7b", repository="HuggingFaceTB/SmolLM2-1.7B-Instruct", megabytes=3500),
    Model("granite", "ibm-granite/granite-3.3-2b-instruct", 5100, HERE / "granite.Modelfile", needs_converting=True),
)
CHAT_MODELS = {model.name: model for model in (CHAT, CHAT_3B, *_OTHERS)}
EMBEDDING = Model("minilm", "sentence-transformers/all-MiniLM-L6-v2", 90, HERE / "minilm.Modelfile")


@contextmanager
def private_ollama(chat: Model | None = None) -> Iterator[Server]:
    """Install whatever is missing, and serve until the block ends."""
    chat = chat or _chosen_model()
    cache = cache_folder()
    prefix = cache / f"ollama-{OLLAMA_VERSION}"
    ollama = prefix / "bin" / "ollama"
    with ExitStack() as running:
        # The server starts under the lock too, as starting deletes files that no finished model uses.
        with _locked(cache):
            installed = (prefix / ".installed").exists() and ollama.exists()
            missing = [model for model in (EMBEDDING, chat) if not _imported(cache, model)]
            if missing or not installed:
                _announce(cache, installed, missing)
            if not installed:
                _install(cache, prefix)
            for model in missing:
                _download_model(cache, model)
                _convert(cache, model)
            env = running.enter_context(serve(ollama, cache))
            for model in missing:
                _import(cache, model, ollama, env)
        say(f"A private Ollama serves {chat.name} and {EMBEDDING.name} at {env['OLLAMA_HOST']} for this run.")
        yield Server(env["OLLAMA_HOST"], chat.name, EMBEDDING.name)


def cache_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "contemplative-agent"
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def _chosen_model() -> Model:
    name = os.environ.get("PRIVATE_OLLAMA_MODEL") or CHAT.name
    if name.lower() not in CHAT_MODELS:
        raise SetupError(f"PRIVATE_OLLAMA_MODEL is {name!r}. Unset it, or name one of {', '.join(CHAT_MODELS)}.")
    return CHAT_MODELS[name.lower()]


@contextmanager
def _locked(cache: Path) -> Iterator[None]:
    with (cache / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another run to finish setting up {cache}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _announce(cache: Path, installed: bool, missing: list[Model]) -> None:
    say("Setting up a private Ollama. This downloads, once:")
    if not installed:
        say(f"  Ollama {OLLAMA_VERSION} from conda-forge, and Python packages to set it up (about 80 MB)")
    for model in missing:
        say(f"  {model.repository} from huggingface.co (about {model.megabytes} MB)")
    if any(model.megabytes > CHAT.megabytes for model in missing):
        say(f"It all goes into {cache}: up to 13 GB while setting up, 2.3 GB afterwards.")
    else:
        say(f"It all goes into {cache}: up to 3 GB while setting up, 0.7 GB afterwards.")
    say(f"To remove it: rm -r {shlex.quote(str(cache))}")


def _tools_python(cache: Path) -> Path:
    pins = HERE / "requirements.txt"
    return ensure_venv(cache / "tools", [pins], [["-r", pins]]) / "python"


def download(cache: Path, *arguments: str | Path) -> None:
    # The model hub's client would otherwise keep a second cache outside this folder.
    env = {"HF_HOME": str(cache / "huggingface"), **os.environ}
    if run([_tools_python(cache), HERE / "download.py", *arguments], env) != 0:
        raise SetupError(
            "The download failed, as shown above. Check the network and the free disk space, "
            "then run this again: what has finished is kept. If the hub does not serve that model, "
            f"set PRIVATE_OLLAMA_MODEL to another of {', '.join(CHAT_MODELS)}."
        )


def _install(cache: Path, prefix: Path) -> None:
    scratch = cache / "conda"
    for folder in (prefix, scratch):
        shutil.rmtree(folder, ignore_errors=True)
    download(cache, "ollama", OLLAMA_VERSION, prefix, scratch)
    shutil.rmtree(scratch, ignore_errors=True)
    (prefix / ".installed").touch()


def _download_model(cache: Path, model: Model) -> None:
    folder = cache / "downloads" / model.stem
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        download(cache, "model", model.repository, partial)
        partial.rename(folder)


def _convert(cache: Path, model: Model) -> None:
    folder = cache / "downloads" / model.stem
    if not model.needs_converting or (folder / "model.gguf").exists():
        return
    say(f"Converting {model.name}, which takes a few minutes and 5 GB of memory")
    step(
        [_tools_python(cache), HERE / "to_gguf.py", folder, folder / "model.partial"],
        f"Could not convert {model.name}, as shown above. Check the free memory and disk space, and run this again.",
    )
    (folder / "model.partial").rename(folder / "model.gguf")


def _mark(cache: Path, model: Model) -> Path:
    return cache / "models" / f"{model.stem}.imported"


def _imported(cache: Path, model: Model) -> bool:
    mark = _mark(cache, model)
    return mark.exists() and mark.read_text() == model.recipe


def _import(cache: Path, model: Model, ollama: Path, env: Environment) -> None:
    say(f"Importing {model.name}")
    folder = cache / "downloads" / model.stem
    shutil.copyfile(model.modelfile, folder / "Modelfile")
    step(
        [ollama, "create", model.name, "-f", folder / "Modelfile", *model.options],
        f"Ollama could not import {model.name}, as shown above. Check the free disk space and run this "
        f"again; if it persists, delete {folder}.",
        env,
    )
    _drop_leftovers(cache / "models")
    _mark(cache, model).write_text(model.recipe)
    shutil.rmtree(folder)


def _drop_leftovers(models: Path) -> None:
    """Importing leaves copies of the source weights, three times the size of the model itself."""
    used = "".join(path.read_text() for path in (models / "manifests").rglob("*") if path.is_file())
    for blob in (models / "blobs").iterdir():
        if blob.name.replace("-", ":") not in used:
            blob.unlink()
    for interrupted in models.glob("ollama-safetensors*"):
        shutil.rmtree(interrupted)
