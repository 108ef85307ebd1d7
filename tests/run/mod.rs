//! Running commands, through the built binaries.
