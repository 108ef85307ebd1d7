//! The descriptions of the built-in tools. The runtime carries them out.

use std::sync::Arc;

use crate::{Catalogue, Source, Tool};

impl Catalogue {
    /// The tools that serve when no catalogue is given.
    pub fn builtin() -> Self {
        let mut tools: Vec<Tool> =
            serde_json::from_str(include_str!("builtin.json")).expect("a test reads builtin.json");
        tools.iter_mut().for_each(|tool| tool.source = Source::Builtin);
        tools.into_iter().map(Arc::new).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Catalogue, Permission};

    #[test]
    fn builtin_tools_are_valid_and_safe_and_those_that_touch_files_are_private() {
        let catalogue = Catalogue::builtin();
        catalogue.check().unwrap();
        for tool in catalogue.tools() {
            assert_eq!(
                (tool.permission, tool.private),
                (Permission::Safe, tool.name.contains("file"))
            );
        }
    }
}
