"""Unit vectors for texts, and similarities on a scale that means the same under every embedder."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.home.database import Database
from contemplative_agent.home.files import digest, read_text
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.paths import packaged
from contemplative_agent.llm.backend import BadAnswer, EmbeddingBackend, ModelError, ModelUnavailable, NoVector
from contemplative_agent.llm.breaker import Breaker

Vectors = NDArray[np.float32]

BATCH = 32
MAX_CHARS = 8000
_SURELY_FITS = 64
_PLAIN_TEXT = "The tide turns."
_REFERENCE_FLOOR = 0.55
_CURE = "Check OLLAMA_EMBEDDING_MODEL. Check embedding_model and embedding_url instead if embedding_backend is set."


class Embedder:
    """Thresholds in this program are on a reference scale, that of nomic-embed-text in 2.x, where lessons
    on unrelated subjects score 0.55. Each embedder's own score for such lessons is measured once, on
    `config/calibration.txt`, and the scales are matched at that point and at 1."""

    def __init__(
        self, backend: EmbeddingBackend, cache: Database, log: CallLog, say: Callable[[str], None] = lambda line: None
    ) -> None:
        """`cache` is a database with the table `cached_vectors`."""
        self._backend = backend
        self._db = cache
        self._log = log
        self._breaker = Breaker(log.clock)
        self._say = say
        self._dimension: int | None = None
        self._probed = False

    @property
    def identity(self) -> str:
        return self._backend.identity()

    def outdated(self, vector: bytes) -> bool:
        """Whether a stored vector is of another dimension than the model now gives, which its name need not show."""
        if self._dimension is None and not self._probed:
            self._probed = True
            with suppress(ModelError):  # whoever needs a new vector meets that fault
                self.measure()
        return self._dimension is not None and len(vector) != self._dimension * np.dtype(np.float32).itemsize

    def measure(self) -> int:
        """Embeds one plain text, and returns the dimension."""
        return len(self._request([_PLAIN_TEXT], False)[0])

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        """A text that the model cannot take gets zeros, so it is like no other."""
        batches = [self._batch(texts[i : i + BATCH], query) for i in range(0, len(texts), BATCH)]
        vectors = np.concatenate(batches) if batches else np.empty((0, 0), np.float32)
        for row in np.flatnonzero(~vectors.any(axis=1)).tolist():
            name = digest(texts[row])[:12]
            self._log.record("fault", "embed", "text_refused", target=name)
            self._say(f"The embedder cannot take one text ({name}), which is taken to be like no other.")
        return vectors

    def _batch(self, texts: Sequence[str], query: bool) -> Vectors:
        """A batch that fails is halved, and so is a text, which then gets the mean of its halves."""
        try:
            return self._request(texts, query)
        except BadAnswer as error:
            if len(texts) == 1 and len(texts[0]) < _SURELY_FITS:
                self._rule_out_outage(ModelUnavailable(error.cause, _CURE))
        except ModelUnavailable as error:
            if not error.may_be_input:
                raise
            self._rule_out_outage(error)
            if len(texts) == 1:
                with suppress(ModelError):  # the failure may have been a passing one
                    return self._request(texts, query)
        if len(texts) > 1:
            middle = len(texts) // 2
            return np.concatenate([self._batch(texts[:middle], query), self._batch(texts[middle:], query)])
        if len(text := texts[0][:MAX_CHARS]) < _SURELY_FITS:
            return np.zeros((1, self._dimension or 0), np.float32)
        middle = len(text) // 2
        mean = self._batch([text[:middle]], query) + self._batch([text[middle:]], query)
        return _unit_vectors(mean.tolist(), 1) if mean.any() else mean

    def _rule_out_outage(self, error: ModelUnavailable) -> None:
        """Raises `error` unless the model still takes a plain text."""
        try:
            self.measure()
        except ModelError:
            raise error from None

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
        before, self._dimension = self._dimension, vectors.shape[1]
        if before not in (None, self._dimension):
            cause = f"The embedder's vectors changed from {before} to {self._dimension} numbers during this run."
            raise ModelUnavailable(cause, "The next run embeds the stored texts again.", reason="dimension_changed")
        return vectors

    def remembered(self, texts: Sequence[str]) -> Vectors:
        """Like `embed`, for texts that come up again and again, such as skills."""
        lookup = "SELECT vector FROM cached_vectors WHERE embedder = ? AND hash = ?"
        blobs = {text: self._db.value(lookup, self.identity, digest(text)) for text in texts}
        missing = [text for text, blob in blobs.items() if blob is None]
        made = dict(zip(missing, self.embed(missing), strict=True))
        stale = [text for text, blob in blobs.items() if blob is not None and self.outdated(blob)]
        made |= dict(zip(stale, self.embed(stale), strict=True))
        with self._db.transaction():
            for text, vector in made.items():
                blobs[text] = vector.tobytes()
                if vector.any():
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

    def likeness(self, one: str, other: str) -> float:
        """Of two short texts, on the reference scale."""
        first, second = self.remembered([one, other])
        return self.on_reference_scale(float(first @ second))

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
    raise NoVector("The embedding model did not return one usable vector for each text.", _CURE)
