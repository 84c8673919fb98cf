"""Finding the files of a Sentence Transformers model, in a folder or on a hub."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from archiver.errors import ArchiverError

#: A text is read up to this many tokens, or the model's own limit if that is lower.
MAX_TOKENS = 256
#: So many tokens rarely reach further.
MAX_CHARACTERS = 2000
#: Changes with anything here that changes a page's vector.
_FORMAT = 1
_ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
_MODULES = ("Transformer", "Pooling", "Normalize")


@dataclass(frozen=True, slots=True)
class EmbeddingModel:
    """A model's files on this machine, and how to run it."""

    weights: Path
    tokenizer: Path
    #: Its `config.json`.
    config: dict[str, Any] = field(compare=False)
    max_tokens: int
    #: Whether a text's vector is that of its first token. If not, it is the mean of all.
    pools_first: bool
    #: Vectors can be compared only if their models have the same fingerprint.
    fingerprint: str


@cache
def find_model(name: str, root: Path) -> EmbeddingModel:
    """`name` is a folder, which may be relative to `root`, or else a model on the hub."""

    def read(file: str) -> Any:
        return json.loads(_path(name, root, file).read_bytes())

    try:
        config, pooling = read("config.json"), read("1_Pooling/config.json")
        pools_first = pooling["pooling_mode_cls_token"]
        if (
            config["model_type"] not in _ARCHITECTURES
            or config["hidden_act"] != "gelu"
            or config.get("position_embedding_type", "absolute") != "absolute"
            or pools_first == pooling["pooling_mode_mean_tokens"]
            or not all(module["type"].endswith(_MODULES) for module in read("modules.json"))
        ):
            raise ValueError("it is of a kind that is not supported")
        tokens = min(read("sentence_bert_config.json")["max_seq_length"], MAX_TOKENS)
        tokenizer = _path(name, root, "tokenizer.json")
        weights = _path(name, root, "model.safetensors")
        fingerprint = _fingerprint(weights, f"{_FORMAT} {tokens} {pools_first}")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise unusable(name, error) from error
    return EmbeddingModel(weights, tokenizer, config, tokens, pools_first, fingerprint)


def unusable(name: str | Path, error: Exception) -> ArchiverError:
    return ArchiverError(
        f"Cannot load the model {name}: {' '.join(str(error).split())}\n"
        "Set search.model to a folder or a hub name of a Sentence Transformers model of the BERT "
        "or RoBERTa family, or remove it to search by words alone."
    )


def _path(name: str, root: Path, file: str) -> Path:
    """The hub is asked only for a file that is not in its cache, so a model stays as it came."""
    if (folder := root / Path(name).expanduser()).is_dir():
        return folder / file
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))


def _fingerprint(weights: Path, options: str) -> str:
    """From samples all over the weights, since every process that searches works it out."""
    digest, size = hashlib.sha256(options.encode()), weights.stat().st_size
    with weights.open("rb") as file:
        for sample in range(256):
            file.seek(size * sample // 256)
            digest.update(file.read(1024))
    return digest.hexdigest()[:16]
