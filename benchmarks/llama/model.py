# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf", "huggingface_hub", "numpy"]
# ///
"""Writes a model for llama.cpp that is good only for counting: `uv run model.py OUT.gguf`.

It has the tokenizer of SmolLM2 (Hugging Face, Apache 2.0), and one narrow layer of constant weights. Which
tokens the server evaluates does not depend on the weights, and real ones would take hours of CPU time.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
WIDTH = 32
CONTEXT = 131_072


def describe_tokenizer(writer: gguf.GGUFWriter) -> int:
    """Returns the number of tokens."""
    stored = json.loads(Path(hf_hub_download(SOURCE, "tokenizer.json")).read_text(encoding="utf-8"))
    ids: dict[str, int] = stored["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in stored["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(stored["model"]["merges"])
    writer.add_bos_token_id(ids["<|im_start|>"])
    writer.add_eos_token_id(ids["<|im_end|>"])
    writer.add_add_bos_token(False)
    return len(tokens)


def describe_layer(writer: gguf.GGUFWriter, tokens: int) -> None:
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_layer_norm_rms_eps(1e-5)
    squares = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    shapes: dict[str, tuple[int, ...]] = {"token_embd": (tokens, WIDTH), "output_norm": (WIDTH,)}
    shapes |= {f"blk.0.{name}": (WIDTH,) for name in ("attn_norm", "ffn_norm")}
    shapes |= {f"blk.0.{name}": (WIDTH, WIDTH) for name in squares}
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", numpy.full(shape, 0.01, dtype=numpy.float32))


def main() -> None:
    writer = gguf.GGUFWriter(sys.argv[1], "llama")
    describe_layer(writer, describe_tokenizer(writer))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
