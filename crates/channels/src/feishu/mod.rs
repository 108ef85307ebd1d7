//! The Feishu and Lark bot.

pub mod frame;
