"""Write SmolLM3 or Granite as a 4-bit GGUF file, since Ollama 0.24 cannot import their safetensors.

Runs as a script in the environment that requirements.txt describes: to_gguf.py FOLDER OUT.gguf
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

# By the checkpoint's model_type: the architecture, and llama.cpp's name for the way its text is split into words.
KINDS = {"smollm3": (gguf.MODEL_ARCH.SMOLLM3, "llama-bpe"), "granite": (gguf.MODEL_ARCH.GRANITE, "refact")}


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    architecture, splitting = KINDS[config["model_type"]]
    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_tokenizer_pre(splitting)
    _add_shape(writer, config)
    _add_tokenizer(writer, config, json.loads((folder / "tokenizer.json").read_text()))
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in _tensors(folder):
        layer = name.split(".")[-2]
        if layer in heads:
            # GGUF rotates neighbouring rows, where the checkpoint pairs each half of a head with the other.
            weights = weights.reshape(heads[layer], 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        precision = _precision(layer, weights)
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, precision), raw_dtype=precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    ordered = [tokens[number] for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([int(kind) for _, kind in ordered])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _tensors(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each tensor as float32. The safetensors library cannot give bfloat16 to numpy, so the shards are read here."""
    for shard in sorted(folder.glob("*.safetensors")):
        raw = np.memmap(shard, np.uint8, "r")
        start = 8 + int(raw[:8].view("<u8")[0])
        header = json.loads(raw[8:start].tobytes())
        header.pop("__metadata__", None)
        for name, entry in header.items():
            first, last = entry["data_offsets"]
            upper_halves = raw[start + first : start + last].view("<u2")
            yield name, (upper_halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def _precision(layer: str, weights: np.ndarray) -> gguf.GGMLQuantizationType:
    if weights.ndim == 1:
        return gguf.GGMLQuantizationType.F32
    if layer in ("embed_tokens", "v_proj"):  # these suffer most from rounding
        return gguf.GGMLQuantizationType.Q8_0
    return gguf.GGMLQuantizationType.Q4_0


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
