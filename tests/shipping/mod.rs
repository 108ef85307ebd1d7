//! The packages, the generated files and the recipes.
