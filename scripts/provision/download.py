"""Downloads. Runs as a script in the environment that requirements.txt describes.

download.py ollama VERSION PREFIX SCRATCH
download.py python SPEC PREFIX SCRATCH
download.py model REPOSITORY FOLDER
"""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import rattler
from huggingface_hub import snapshot_download


async def install(specs: list[str], prefix: Path, scratch: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=sys.stderr.isatty())


def download_model(repository: str, folder: Path) -> None:
    snapshot_download(
        repository, local_dir=folder, allow_patterns=["*.json", "model*.safetensors"], ignore_patterns=["*/*"]
    )
    # When the hub is out of reach, the client returns a half-filled folder without an error.
    for name in ("config.json", "tokenizer.json", *_weight_files(folder)):
        if not (folder / name).exists():
            raise FileNotFoundError(f"{name} did not arrive from huggingface.co")
    shutil.rmtree(folder / ".cache", ignore_errors=True)
    modules, config = folder / "modules.json", folder / "config.json"
    if modules.exists():  # `ollama create` flattens subfolders, so pooling moves to the top config
        modules.write_text(modules.read_text().replace('"1_Pooling"', '"."'))
        config.write_text(json.dumps({**json.loads(config.read_text()), "pooling_mode_mean_tokens": True}))


def _weight_files(folder: Path) -> set[str]:
    index = folder / "model.safetensors.index.json"
    if index.exists():
        return set(json.loads(index.read_text())["weight_map"].values())
    return {"model.safetensors"}


def main(kind: str, name: str, *folders: str) -> None:
    print(f"Downloading {kind} {name}", file=sys.stderr)
    if kind != "model":
        # On Linux the solver could otherwise choose a far larger CUDA build.
        build = " cpu*" if sys.platform == "linux" else ""
        specs = [f"ollama =={name}{build}"] if kind == "ollama" else [name, "pip"]
        asyncio.run(install(specs, *map(Path, folders)))
        os._exit(0)  # on a busy machine, rattler's threads can crash the interpreter while it shuts down
    download_model(name, *map(Path, folders))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # neither library has one base class for its failures
        sys.exit(f"{type(error).__name__}: {error}")
