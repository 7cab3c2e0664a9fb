"""One agent's folder: paths, settings, database, locks and logs."""
