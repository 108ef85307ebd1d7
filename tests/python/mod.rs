//! The Python package, driving the built programs.
