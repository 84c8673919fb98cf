"""Turning a text into a vector."""

from functools import cache, cached_property
from itertools import combinations
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer, Truncation

from archiver.search.vectors.model import MAX_CHARACTERS, EmbeddingModel, unusable
from archiver.search.vectors.network import encoder_session
from archiver.search.vectors.store import Vector, similarities

#: Texts with nothing in common.
_UNRELATED = (
    "The council approved the budget for road repairs on Tuesday.",
    "how long to boil an egg",
    "Saturn's rings consist mostly of ice.",
    "second-hand violins for sale",
    "The goalkeeper was sent off in the second half.",
    "symptoms of a vitamin deficiency",
    "Enter your password to open the spreadsheet.",
    "medieval love poetry",
)


class Encoder:
    """Runs an embedding model on one thread. Several threads may share it."""

    def __init__(self, model: EmbeddingModel) -> None:
        self._model, config = model, model.config
        self._tokenizer = Tokenizer.from_file(model.tokenizer).compile()
        self._file = safe_open(model.weights, "numpy")
        self._session = encoder_session(config, self._weights)
        # The table of words is most of a multilingual model. It stays in the file, whose pages
        # all processes share.
        self._words = self._file.get_slice("embeddings.word_embeddings.weight")
        first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self._positions = (
            self._weights("embeddings.position_embeddings.weight")[first:]
            + self._weights("embeddings.token_type_embeddings.weight")[0]
        )

    def encode(self, text: str) -> Vector:
        """Each text is run alone, so that its vector does not depend on the others of a batch."""
        text = text[:MAX_CHARACTERS].encode(errors="replace").decode()
        limit = Truncation(self._model.max_tokens)
        tokens = self._tokenizer.encode(text, padding=None, truncation=limit).ids
        embedded = np.concatenate([self._words[n : n + 1] for n in tokens], dtype=np.float32)
        embedded += self._positions[: len(tokens)]
        ((states,),) = self._session.run(None, {"embedded": embedded[None]})
        pooled = states[0] if self._model.pools_first else states.mean(axis=0)
        vector: Vector = np.rint(pooled * (127 / np.abs(pooled).max())).astype(np.int8)
        return vector

    @cached_property
    def baseline(self) -> float:
        """The similarity of unrelated texts, which is 0 in one model and 0.7 in another."""
        pairs = combinations(map(self.encode, _UNRELATED), 2)
        return fmean(similarities(one, [other])[0] for one, other in pairs)

    def _weights(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._file.get_tensor(name), np.float32)


@cache
def load_encoder(model: EmbeddingModel) -> Encoder:
    try:
        return Encoder(model)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise unusable(model.weights.parent, error) from error
