//! What the chat services need to keep.

use crate::{InMemory, Sqlite};

/// Part of format 1. [`Sqlite::read`] and [`Sqlite::write`] reach its tables.
pub(crate) const SCHEMA: &str = "";

pub trait Chats {}

/// The `chats` of [`InMemory::records`].
#[derive(Debug, Default)]
pub(crate) struct State {}

impl Chats for InMemory {}

impl Chats for Sqlite {}
