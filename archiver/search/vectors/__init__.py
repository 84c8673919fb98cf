"""Embedding models and the index of their vectors. Imported only when `search.model` is set."""

import os
from importlib.util import find_spec

from archiver.errors import ArchiverError

if not all(
    map(
        find_spec,
        ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers", "usearch"),
    )
):
    raise ArchiverError(
        "search.model is set, but the libraries that run a model are not installed. "
        "In the project's folder, run: pip install '.[meaning]'"
    )

# Both report their use to their makers by default, and read these when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
