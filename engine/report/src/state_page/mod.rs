//! The states of one or more roots as one HTML page, in which to browse them.
//!
//! The page holds its data as JSON, and its script draws only what is in view.

mod data;
mod model;

pub use model::{Item, ItemChange, Root, RootRun, StatePage};

use crate::html::document;

/// Each comes after those that it imports, and has each `import` on one line.
const SCRIPTS: [&str; 13] = [
    include_str!("script/dom.js"),
    include_str!("script/model.js"),
    include_str!("script/search.js"),
    include_str!("script/view.js"),
    include_str!("script/list.js"),
    include_str!("script/tree.js"),
    include_str!("script/values.js"),
    include_str!("script/table.js"),
    include_str!("script/pane.js"),
    include_str!("script/drawing.js"),
    include_str!("script/graphs.js"),
    include_str!("script/controls.js"),
    include_str!("script/main.js"),
];

impl StatePage {
    /// With `show_sensitive`, secrets are in the page. Without it they are nowhere in the file.
    pub fn html(&self, show_sensitive: bool) -> serde_json::Result<String> {
        // JSON has `<` only within strings, where it could otherwise end the element.
        let data = data::json(self, show_sensitive)?.replace('<', "\\u003c");
        // A page that loads nothing can have only one module, so the files are joined.
        let lines = SCRIPTS.iter().flat_map(|it| it.split_inclusive('\n'));
        let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
        let body = format!(
            "{}<script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script type=\"module\">\n{script}</script>\n",
            include_str!("body.html")
        );
        Ok(document(self.title(), include_str!("style.css"), &body))
    }

    fn title(&self) -> String {
        match &*self.roots {
            [Root { name: None, workspace, serial, .. }] => {
                format!("State of the workspace {workspace} at serial {serial}")
            }
            [_] => "State of 1 root".into(),
            roots => format!("State of {} roots", roots.len()),
        }
    }
}
