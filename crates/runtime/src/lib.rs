//! Internal to errand: approving and running commands.
