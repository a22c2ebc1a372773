"""Sentence embeddings from all-MiniLM-L6-v2, by its ONNX build, kept on disk between runs."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
BATCH = 32


def embed(texts: list[str], cache: Path) -> np.ndarray:
    with closing(sqlite3.connect(cache)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS embeddings (text TEXT PRIMARY KEY, vector BLOB)")
        known = dict(store.execute("SELECT text, vector FROM embeddings"))
        # Texts of like length share a batch, so that little time goes on padding.
        if missing := sorted(set(texts) - known.keys(), key=len):
            encoder = Encoder()
            for start in range(0, len(missing), BATCH):
                batch = missing[start : start + BATCH]
                fresh = dict(zip(batch, map(np.ndarray.tobytes, encoder(batch)), strict=True))
                store.executemany("INSERT INTO embeddings VALUES (?, ?)", fresh.items())
                known |= fresh
            store.commit()
    return np.stack([np.frombuffer(known[text], np.float32) for text in texts])


class Encoder:
    """Mean pooling and unit length, as in the model's sentence-transformers configuration."""

    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = hf_hub_download(REPOSITORY, "onnx/model.onnx")
        self.session = onnxruntime.InferenceSession(model, options)

    def __call__(self, texts: list[str]) -> np.ndarray:
        encoded = self.tokenizer.encode_batch(texts, padding=Padding(), truncation=Truncation(256))
        ids = np.array([each.ids for each in encoded], np.int64)
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        summed = (self.session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
        return (summed / np.linalg.norm(summed, axis=1, keepdims=True)).astype(np.float32)
