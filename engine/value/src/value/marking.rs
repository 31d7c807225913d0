//! Reading, setting and lifting off marks.

use super::{Data, Value};
use crate::{Marks, Path, Step, TypeKind};

impl Value {
    /// The marks on the value as a whole.
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// The marks on the value and on every part of it.
    pub fn deep_marks(&self) -> Marks {
        match &self.data {
            Data::Compound(compound) => self.marks | compound.inner_marks,
            _ => self.marks,
        }
    }

    /// Adds marks to the value as a whole.
    pub fn with_marks(mut self, marks: Marks) -> Self {
        self.marks |= marks;
        self
    }

    /// Removes marks from the value as a whole. Its parts keep theirs.
    pub fn without_marks(mut self, marks: Marks) -> Self {
        self.marks -= marks;
        self
    }

    /// Splits off the marks of the value as a whole.
    pub fn unmark(self) -> (Self, Marks) {
        let marks = self.marks;
        (self.without_marks(marks), marks)
    }

    /// The value with no mark at any depth.
    pub fn unmarked_deep(&self) -> Self {
        let bare = match &self.data {
            Data::Compound(compound) if !compound.inner_marks.is_empty() => {
                self.with_items(compound.items.iter().map(Self::unmarked_deep).collect())
            }
            _ => self.clone(),
        };
        bare.without_marks(Marks::all())
    }

    /// The value with a marked placeholder for each secret that is not null. The collections around
    /// one become tuples and objects, as its type is lost.
    pub fn masked(&self) -> Self {
        if self.is_null() || !self.deep_marks().is_secret() {
            return self.clone();
        }
        if self.marks.is_secret() {
            return Self::from(crate::HIDDEN).with_marks(self.marks);
        }
        match self.as_fields() {
            Some(fields) => Self::object(fields.iter().map(|(key, item)| (key, item.masked()))),
            None => Self::tuple(self.items().iter().map(Self::masked)),
        }
    }

    /// The outermost parts that carry any of `marks`.
    pub fn marked_paths(&self, marks: Marks) -> Vec<Path> {
        let mut found = Vec::new();
        self.collect_marked(marks, &mut Path::root(), &mut found);
        found
    }

    fn collect_marked(&self, marks: Marks, path: &mut Path, found: &mut Vec<Path>) {
        if self.marks.intersects(marks) {
            return found.push(path.clone());
        }
        if !self.deep_marks().intersects(marks) {
            return;
        }
        for (at, item) in self.items().iter().enumerate() {
            if item.deep_marks().intersects(marks) {
                path.push(self.step_to(at));
                item.collect_marked(marks, path, found);
                path.pop();
            }
        }
    }

    /// Marks the parts at `paths`. A path that leads nowhere marks nothing, and one that leads
    /// into a set marks the set.
    pub fn with_marks_at(self, paths: &[Path], marks: Marks) -> Self {
        self.mark_parts(paths.iter().map(|path| &path[..]).collect(), marks)
    }

    fn mark_parts(self, paths: Vec<&[Step]>, marks: Marks) -> Self {
        if paths.is_empty() {
            return self;
        }
        if matches!(self.ty().kind(), TypeKind::Set(_)) || paths.iter().any(|path| path.is_empty())
        {
            return self.with_marks(marks);
        }
        let mut by_item = vec![Vec::new(); self.items().len()];
        for path in paths {
            if let Some(at) = self.position_of(&path[0]) {
                by_item[at].push(&path[1..]);
            }
        }
        let items = self.items().iter().zip(by_item);
        self.with_items(items.map(|(item, paths)| item.clone().mark_parts(paths, marks)).collect())
    }

    /// Gives each part the marks that the same part of `model` has. This is for objects, where
    /// a null stands for each ephemeral value, so that mark is left out.
    pub fn with_marks_of(self, model: &Self) -> Self {
        let kinds = (model.deep_marks() - Marks::EPHEMERAL).iter();
        kinds.fold(self, |value, mark| value.with_marks_at(&model.marked_paths(mark), mark))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    #[test]
    fn marks_come_off_and_go_back() {
        let secret = Value::from("x").with_marks(Marks::SENSITIVE);
        let value = Value::object([("a", Value::tuple([1.into(), secret])), ("b", 2.into())]);
        assert_eq!(value.marked_paths(Marks::SECRET), [Path::from("a").index(1)]);
        let bare = value.unmarked_deep();
        assert!(bare.deep_marks().is_empty());
        assert_eq!(
            bare.with_marks_of(&value).marked_paths(Marks::SECRET),
            [Path::from("a").index(1)]
        );
    }

    #[test]
    fn a_set_takes_the_marks_of_its_elements() {
        let set = Value::set(Type::STRING, [Value::from("x").with_marks(Marks::SENSITIVE)]);
        assert_eq!(set.marked_paths(Marks::SENSITIVE), [Path::root()]);
        assert!(set.items()[0].marks().is_empty());
    }
}
