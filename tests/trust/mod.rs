//! Trust that is earned against a hosted model.
