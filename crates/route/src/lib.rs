//! Internal to errand: the cascade of tiers, privacy and worker processes.
