//! The repository's own rules, and the recipes.

mod recipes;
mod rules;
