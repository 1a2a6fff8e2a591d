"""Download SmolLM2 or GPT-2 from Hugging Face and write it as GGUF, the format that llama.cpp reads.

Usage: convert.py REPOSITORY OUTPUT.gguf
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray


def read_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Yield the tensors of a safetensors file as float32, which is quick even where llama.cpp was built without AVX."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        begin, end = entry["data_offsets"]
        stored = data[start + begin : start + end]
        if entry["dtype"] == "F32":
            yield name, stored.view(np.float32).reshape(entry["shape"])
        elif entry["dtype"] == "BF16":
            upper_halves = stored.view(np.uint16).reshape(entry["shape"])
            yield name, (upper_halves.astype(np.uint32) << 16).view(np.float32)
        else:
            sys.exit(f"{path}: {name} is {entry['dtype']}; this script converts BF16 and F32 weights only")


def interleave(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Reorder each head's rows: transformers rotates its two halves, llama.cpp rotates neighbouring pairs."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)


def add_tokenizer(out: gguf.GGUFWriter, folder: Path, family: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(family)
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out)


def tensor_name(names: gguf.TensorNameMap, source: str) -> str:
    name: str | None = names.get_name(source, try_suffixes=[".weight", ".bias"])
    if name is None:
        sys.exit(f"{source} is no tensor of the model's architecture")
    return name


def add_smollm(out: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(out, folder, "smollm")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, weights in read_tensors(folder / "model.safetensors"):
        if source.endswith("q_proj.weight"):
            weights = interleave(weights, config["num_attention_heads"])
        elif source.endswith("k_proj.weight"):
            weights = interleave(weights, config["num_key_value_heads"])
        out.add_tensor(tensor_name(names, source), weights)


def add_gpt2(out: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    out.add_block_count(config["n_layer"])
    out.add_context_length(config["n_positions"])
    out.add_embedding_length(config["n_embd"])
    out.add_feed_forward_length(4 * config["n_embd"])
    out.add_head_count(config["n_head"])
    out.add_layer_norm_eps(config["layer_norm_epsilon"])
    add_tokenizer(out, folder, "gpt-2")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    for source, weights in read_tensors(folder / "model.safetensors"):
        if source.endswith(".attn.bias"):  # the causal mask, which llama.cpp makes itself
            continue
        if source.endswith(("c_attn.weight", "c_proj.weight", "c_fc.weight")):  # stored by column
            weights = np.ascontiguousarray(weights.T)
        out.add_tensor(tensor_name(names, source), weights)


ARCHITECTURES = {"llama": add_smollm, "gpt2": add_gpt2}


def convert(repository: str, output: Path) -> None:
    folder = Path(snapshot_download(repository, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    architecture = config["model_type"]
    if architecture not in ARCHITECTURES:
        sys.exit(f"{repository} has the architecture {architecture}; this script converts only SmolLM2 and GPT-2")
    partial = output.with_suffix(".partial")
    out = gguf.GGUFWriter(partial, architecture)
    out.add_name(repository)
    out.add_file_type(gguf.LlamaFileType.ALL_F32)
    ARCHITECTURES[architecture](out, folder, config)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    partial.replace(output)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(sys.argv[1], Path(sys.argv[2]))
