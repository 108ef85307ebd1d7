//! Internal to errand: storage traits, over SQLite and in memory.
