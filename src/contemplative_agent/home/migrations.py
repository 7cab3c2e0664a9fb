"""The database's format: an ordered list of steps. Its length is the format version.

A released step never changes. Add a new one at the end.
"""

_HOME = """
CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE cached_vectors (
    embedder TEXT NOT NULL, hash TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (embedder, hash)
);
"""

_SOCIAL = """
CREATE TABLE posts (
    id TEXT PRIMARY KEY, author TEXT NOT NULL COLLATE NOCASE, community TEXT NOT NULL, seen_at REAL NOT NULL,
    score REAL, attempts INTEGER NOT NULL DEFAULT 0, outcome TEXT, seeded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX posts_by_time ON posts (seen_at);
CREATE INDEX posts_by_author ON posts (author, seen_at);
CREATE TABLE handled_notices (id TEXT PRIMARY KEY);
CREATE TABLE follows (name TEXT PRIMARY KEY COLLATE NOCASE, since REAL NOT NULL);
CREATE TABLE outbox (
    id TEXT PRIMARY KEY, key TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, state TEXT NOT NULL,
    author TEXT NOT NULL COLLATE NOCASE, created_at REAL NOT NULL, sent_at REAL, entry TEXT NOT NULL
);
CREATE INDEX outbox_by_state ON outbox (state);
CREATE INDEX outbox_by_sending ON outbox (kind, sent_at);
CREATE INDEX outbox_by_opening ON outbox (kind, created_at);
CREATE INDEX outbox_by_author ON outbox (author, kind, created_at);
CREATE TABLE skill_choices (
    action TEXT PRIMARY KEY, at REAL NOT NULL, mode TEXT NOT NULL, offered TEXT NOT NULL, chosen TEXT NOT NULL
);
CREATE TABLE outcomes (action TEXT PRIMARY KEY, read_at REAL NOT NULL, replies INTEGER, votes INTEGER);
"""

_MEMORY = """
CREATE TABLE distilled (
    episode TEXT PRIMARY KEY, at REAL NOT NULL, outcome TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
    unfiled TEXT
);
CREATE INDEX distilled_unfiled ON distilled (at) WHERE unfiled IS NOT NULL;
CREATE TABLE patterns (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, text TEXT NOT NULL, model TEXT NOT NULL,
    prompt TEXT NOT NULL, valid_from REAL NOT NULL, valid_until REAL, superseded_by TEXT,
    quarantine TEXT, legacy TEXT
);
CREATE INDEX patterns_live ON patterns (number) WHERE valid_until IS NULL AND quarantine IS NULL;
CREATE INDEX patterns_by_successor ON patterns (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE TABLE pattern_sources (
    pattern TEXT NOT NULL REFERENCES patterns (id), episode TEXT NOT NULL, author TEXT NOT NULL COLLATE NOCASE,
    thread TEXT NOT NULL, at REAL NOT NULL, repeat INTEGER NOT NULL DEFAULT 0, forgotten INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (pattern, episode, author)
);
CREATE TABLE forgettings (id TEXT PRIMARY KEY, at REAL NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL);
CREATE INDEX sources_by_author ON pattern_sources (author);
CREATE TABLE vectors (
    number INTEGER PRIMARY KEY REFERENCES patterns (number), embedder TEXT NOT NULL, vector BLOB NOT NULL
);
CREATE INDEX vectors_by_embedder ON vectors (embedder);
CREATE VIRTUAL TABLE pattern_words USING fts5 (words, content='', tokenize='porter unicode61 remove_diacritics 2');
"""

_VALUES = """
CREATE TABLE proposals (id TEXT PRIMARY KEY, state TEXT NOT NULL, proposal TEXT NOT NULL);
CREATE TABLE changes (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, at REAL NOT NULL, source TEXT NOT NULL,
    cause TEXT NOT NULL, applied INTEGER NOT NULL
);
CREATE TABLE change_files (
    change INTEGER NOT NULL REFERENCES changes (number), path TEXT NOT NULL, before BLOB, after BLOB,
    PRIMARY KEY (path, change)
);
CREATE TABLE rehearsed_answers (key TEXT PRIMARY KEY, at REAL NOT NULL, answer TEXT NOT NULL);
CREATE TABLE rehearsals (proposal TEXT PRIMARY KEY, result TEXT NOT NULL);
"""

_FORMAT_2 = """
CREATE TABLE ledger (number INTEGER PRIMARY KEY, hash TEXT, size INTEGER);
"""

MIGRATIONS = (_HOME + _SOCIAL + _MEMORY + _VALUES, _FORMAT_2)
