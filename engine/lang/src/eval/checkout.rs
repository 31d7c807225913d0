//! Evaluating another revision of a repository as if it stood in place of the work tree.

use std::path::{Component, Path, PathBuf};

use esker_value::Value;

#[derive(Clone, Debug)]
pub struct Checkout {
    /// The top of the work tree, and the root module's folder within that. Both are absolute.
    pub root: PathBuf,
    pub folder: PathBuf,
    /// The top of the other revision's files.
    pub copy: PathBuf,
}

/// Whether a function's first argument is the path of something that it reads.
pub(super) fn reads_files(function: &str) -> bool {
    function.starts_with("file") || function == "templatefile"
}

impl Checkout {
    /// The path in the copy for one from the root module's folder. One outside the work tree stays.
    pub fn in_copy(&self, path: &Path) -> PathBuf {
        let mut absolute = self.folder.clone();
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(absolute.pop()),
                _ => absolute.push(part),
            }
        }
        let inside = absolute.strip_prefix(&self.root).map(|rest| self.copy.join(rest));
        inside.unwrap_or(absolute)
    }

    pub(super) fn enter(&self, path: &Value) -> Option<Value> {
        let text = path.as_str().filter(|it| !it.starts_with('~'))?;
        Some(spelled(&self.in_copy(Path::new(text)), path))
    }

    /// The path in the work tree for an absolute one in the copy.
    pub(super) fn leave(&self, path: &Value) -> Option<Value> {
        let rest = Path::new(path.as_str()?).strip_prefix(&self.copy).ok()?;
        Some(spelled(&self.root.components().chain(rest.components()).collect::<PathBuf>(), path))
    }
}

fn spelled(path: &Path, like: &Value) -> Value {
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    Value::from(text).with_marks(like.marks())
}
