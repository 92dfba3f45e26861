"""Builds a GGUF file of the smallest open model that we have seen call tools."""

import json
from pathlib import Path

import platformdirs

SOURCE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TEMPLATE = Path(__file__).with_name("small_model.jinja")

SETTERS = {
    "max_position_embeddings": "add_context_length",
    "num_hidden_layers": "add_block_count",
    "hidden_size": "add_embedding_length",
    "intermediate_size": "add_feed_forward_length",
    "num_attention_heads": "add_head_count",
    "num_key_value_heads": "add_head_count_kv",
    "rms_norm_eps": "add_layer_norm_rms_eps",
    "rope_theta": "add_rope_freq_base",
}


def small_model():
    """The file's path. The first call downloads 3.4 GB and writes 1.8 GB."""
    path = platformdirs.user_cache_path("hive") / "live" / "smollm2-1.7b-instruct-q8.gguf"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        _convert(unfinished)
        unfinished.rename(path)
    return path


def _convert(target):
    # These come with the `live` extra, which collecting the ordinary suite must not need.
    import gguf
    from huggingface_hub import snapshot_download

    wanted = ["config.json", "tokenizer*.json", "model.safetensors"]
    folder = Path(snapshot_download(SOURCE, allow_patterns=wanted))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, arch="llama")
    for key, setter in SETTERS.items():
        getattr(writer, setter)(config[key])
    _add_tokenizer(writer, folder)
    _add_tensors(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer, folder):
    import gguf

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_number = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_number)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_number[number] for number in range(len(by_number))])
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def _add_tensors(writer, folder, config):
    import gguf
    import ml_dtypes  # noqa: F401 - importing it lets numpy read the checkpoint's bfloat16
    from safetensors import safe_open

    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    with safe_open(folder / "model.safetensors", "numpy") as checkpoint:
        for key in checkpoint.offset_keys():
            values = checkpoint.get_tensor(key).astype("float32")
            if key.endswith(("q_proj.weight", "k_proj.weight")):
                values = values[_rotary_order(len(values), head_size)]
            kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim > 1 else "F32"]
            name = names.get_name(key.removesuffix(".weight")) + ".weight"
            writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)


def _rotary_order(rows, head_size):
    """Rows that rotate together are half a head apart here, and adjacent in llama.cpp."""
    half = head_size // 2
    return [
        head + row + offset
        for head in range(0, rows, head_size)
        for row in range(half)
        for offset in (0, half)
    ]
