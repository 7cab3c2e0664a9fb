"""Unit vectors for texts, and similarities on a scale that means the same under every embedder."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.home.database import Database
from contemplative_agent.home.files import digest, read_text
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.paths import packaged
from contemplative_agent.llm.backend import BadAnswer, EmbeddingBackend, ModelError, ModelUnavailable
from contemplative_agent.llm.breaker import Breaker

Vectors = NDArray[np.float32]

BATCH = 32
MAX_CHARS = 8000
_SURELY_FITS = 64
_REFERENCE_FLOOR = 0.55
_CURE = "Check OLLAMA_EMBEDDING_MODEL. Check embedding_model and embedding_url instead if embedding_backend is set."


class Embedder:
    """Thresholds in this program are on a reference scale, that of nomic-embed-text in 2.x, where lessons
    on unrelated subjects score 0.55. Each embedder's own score for such lessons is measured once, on
    `config/calibration.txt`, and the scales are matched at that point and at 1."""

    def __init__(self, backend: EmbeddingBackend, cache: Database, log: CallLog) -> None:
        """`cache` is a database with the table `cached_vectors`."""
        self._backend = backend
        self._db = cache
        self._log = log
        self._breaker = Breaker(log.clock)

    @property
    def identity(self) -> str:
        return self._backend.identity()

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        batches = [self._batch(texts[i : i + BATCH], query) for i in range(0, len(texts), BATCH)]
        return np.concatenate(batches) if batches else np.empty((0, 0), np.float32)

    def _batch(self, texts: Sequence[str], query: bool) -> Vectors:
        """A text that is longer than the model reads gets the mean of its halves."""
        try:
            return self._request(texts, query)
        except BadAnswer as error:
            if len(texts) > 1:
                middle = len(texts) // 2
                return np.concatenate([self._batch(texts[:middle], query), self._batch(texts[middle:], query)])
            if len(text := texts[0][:MAX_CHARS]) < _SURELY_FITS:
                raise ModelUnavailable(error.cause, _CURE) from error
            middle = len(text) // 2
            halves = [self._batch([half], query)[0] for half in (text[:middle], text[middle:])]
            return _unit_vectors([(halves[0] + halves[1]).tolist()], 1)

    def _request(self, texts: Sequence[str], query: bool) -> Vectors:
        self._breaker.check()
        try:
            with self._breaker.call():
                rows = self._backend.embed([text[:MAX_CHARS].strip() or "." for text in texts], query=query)
                vectors = _unit_vectors(rows, len(texts))
        except ModelError as error:
            self._log.record("embed", "embed", error.reason, texts=len(texts))
            raise
        self._log.record("embed", "embed", "ok", model=self.identity, texts=len(texts))
        return vectors

    def remembered(self, texts: Sequence[str]) -> Vectors:
        """Like `embed`, for texts that come up again and again, such as skills."""
        lookup = "SELECT vector FROM cached_vectors WHERE embedder = ? AND hash = ?"
        blobs = {text: self._db.value(lookup, self.identity, digest(text)) for text in texts}
        missing = [text for text, blob in blobs.items() if blob is None]
        vectors = self.embed(missing)
        with self._db.transaction():
            for text, vector in zip(missing, vectors, strict=True):
                blobs[text] = vector.tobytes()
                store = "INSERT OR REPLACE INTO cached_vectors VALUES (?, ?, ?)"
                self._db.run(store, self.identity, digest(text), blobs[text])
        return np.array([np.frombuffer(blobs[text], np.float32) for text in texts])

    @cached_property
    def floor(self) -> float:
        """This embedder's mean cosine between lessons on unrelated subjects."""
        vectors = self.remembered(read_text(packaged("calibration.txt")).strip().splitlines())
        return min(0.95, float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean()))

    def cosine_for(self, reference: float) -> float:
        """This embedder's cosine for a threshold on the reference scale."""
        return 1 - (1 - reference) * (1 - self.floor) / (1 - _REFERENCE_FLOOR)

    def on_reference_scale(self, cosine: float) -> float:
        return 1 - (1 - cosine) * (1 - _REFERENCE_FLOOR) / (1 - self.floor)


def _unit_vectors(rows: list[list[float]], expected: int) -> Vectors:
    try:
        vectors = np.array(rows, np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if len(vectors) == expected and np.isfinite(lengths).all() and lengths.all():
            return np.asarray(vectors / lengths, np.float32)
    except (ValueError, TypeError):
        pass
    raise ModelUnavailable("The embedding model did not return one usable vector for each text.", _CURE)
