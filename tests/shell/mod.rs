//! errand at a shell prompt.
