//! Hiding the secrets in stored values that lack their marks.
//!
//! An object that Esker stored last has all its marks. An earlier version lacks those that the
//! configuration gained later, and one from Terraform's state file may have none at all.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use esker_state::{Object, ObjectKey, Objects, Output, Snapshot, State};
use esker_value::json::Plain;
use esker_value::{
    Address, Diagnostic, Marks, Path, Schema, Search, SecretFinder, Secrets, Text, Value,
};
use serde::{Serialize, Serializer};

use crate::project::Project;
use crate::result::Result;

type Outputs = BTreeMap<Text, Output>;

/// Objects that have a mark on all that may be secret.
pub struct Redacted {
    pub objects: Objects,
    /// For each object, if its provider is installed.
    pub schemas: Vec<Option<Arc<Schema>>>,
}

impl Redacted {
    /// The attributes of each object, with their marks.
    pub fn values(&self) -> Result<Vec<Value>> {
        self.objects.values().zip(&self.schemas).map(|(it, schema)| marked(it, schema)).collect()
    }
}

/// A value that prints, as text or as JSON, with only the secrets that were asked for.
pub struct Shown(Value);

impl Shown {
    pub fn new(value: &Value, show_sensitive: bool) -> Self {
        Self(if show_sensitive { value.unmarked_deep() } else { value.clone() })
    }
}

impl std::fmt::Display for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Shown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Plain(&self.0.masked()).serialize(serializer)
    }
}

pub(crate) struct Redactor<'a> {
    project: &'a Project,
    /// `None` if there is nothing to add to the stored marks.
    known: Option<KnownSecrets>,
    shows_sensitive: bool,
}

/// What any version of any object or output has had marked.
struct KnownSecrets {
    finder: SecretFinder,
    paths: HashMap<Address, HashSet<Path>>,
    outputs: HashSet<Text>,
}

impl<'a> Redactor<'a> {
    /// For `objects` and the outputs, as `snapshot` gives them.
    pub fn new(
        project: &'a Project,
        snapshot: &dyn Snapshot,
        objects: &Objects,
        shows_sensitive: bool,
    ) -> Result<Self> {
        let history = snapshot.history();
        let may_lack_marks = snapshot.is_past() || objects.values().any(|it| it.ty.is_none());
        let known = (may_lack_marks && !shows_sensitive)
            .then(|| KnownSecrets::new(project, history.every_object()?, history.every_output()?));
        Ok(Self { project, known: known.transpose()?, shows_sensitive })
    }

    /// For a state that has no history.
    pub fn of_file(
        project: &'a Project,
        State { objects, outputs, .. }: &State,
        shows_sensitive: bool,
    ) -> Result<Self> {
        let known = (!shows_sensitive)
            .then(|| KnownSecrets::new(project, objects.clone(), outputs.clone()));
        Ok(Self { project, known: known.transpose()?, shows_sensitive })
    }

    /// For these versions, of which any may lack marks that another has.
    pub fn of_versions(
        project: &'a Project,
        objects: &[(ObjectKey, Arc<Object>)],
        outputs: &[(Text, Output)],
        shows_sensitive: bool,
    ) -> Result<Self> {
        let known = (!shows_sensitive)
            .then(|| KnownSecrets::new(project, objects.to_vec(), outputs.to_vec()));
        Ok(Self { project, known: known.transpose()?, shows_sensitive })
    }

    /// Conceals in the objects all that may be secret. An object that was pushed
    /// without a type gets that of its schema.
    pub fn objects(&self, objects: Objects) -> Result<Redacted> {
        let mut objects = Vec::from_iter(objects);
        let schemas = self.conceal_all(&mut objects)?;
        Ok(Redacted { objects: objects.into_iter().collect(), schemas })
    }

    /// The attributes of each version, with a mark on all that may be secret.
    pub fn values(&self, mut versions: Vec<(ObjectKey, Arc<Object>)>) -> Result<Vec<Value>> {
        let schemas = self.conceal_all(&mut versions)?;
        versions.iter().zip(&schemas).map(|((_, it), schema)| marked(it, schema)).collect()
    }

    fn conceal_all(
        &self,
        objects: &mut [(ObjectKey, Arc<Object>)],
    ) -> Result<Vec<Option<Arc<Schema>>>> {
        let schemas = give_types(self.project, objects.iter_mut().map(|(key, it)| (&*key, it)))?;
        objects.iter_mut().try_for_each(|(key, object)| self.conceal_known(key, object))?;
        let mut providers = Vec::new();
        for (_, object) in
            objects.iter_mut().filter(|it| it.1.ty.is_none() && !self.shows_sensitive)
        {
            let value = object.value()?;
            // Terraform too prints every id that has no mark.
            let names = value.as_fields().unwrap_or_default().iter();
            let names = names.filter(|(name, it)| *name != "id" && !it.is_null());
            let paths = Vec::from_iter(names.map(|(name, _)| Path::root().attr(name)));
            conceal(object, &value.with_marks_at(&paths, Marks::CONCEALED))?;
            providers.push(object.provider.source.to_string());
        }
        providers.sort();
        providers.dedup();
        for provider in providers {
            let warning = Diagnostic::warning(format!(
                "The attributes of resources from {provider} are hidden"
            ))
            .detail(
                "Esker needs the provider's schema to tell which attributes are sensitive, \
                     but the provider is not installed, or its schema version differs from the \
                     state's.",
            )
            .help("run `esker init` and `esker refresh`, or add `-show-sensitive`");
            self.project.prompter().warn(warning);
        }
        Ok(schemas)
    }

    /// Conceals only what the history knows to be secret.
    pub fn known_secrets(&self, objects: &mut Objects) -> Result {
        objects.iter_mut().try_for_each(|(key, object)| self.conceal_known(key, object))
    }

    fn conceal_known(&self, key: &ObjectKey, object: &mut Arc<Object>) -> Result {
        let Some(known) = &self.known else { return Ok(()) };
        let paths = Vec::from_iter(known.paths.get(&key.address).into_iter().flatten().cloned());
        let value = known.finder.conceal_within(&object.value()?);
        let is_unmarked = |path: &Path| {
            (1..=path.len())
                .all(|end| value.at(&path[..end]).is_none_or(|it| !it.marks().is_secret()))
                && value.at(&path[..1]).is_some_and(|it| !it.is_null())
        };
        // With no type, a part may lie within a wrapper that gives its type.
        let reachable = |path: Path| match object.ty.is_some() || value.at(&path).is_some() {
            true => path,
            false => path.iter().take(1).cloned().collect(),
        };
        let paths = Vec::from_iter(paths.into_iter().filter(is_unmarked).map(reachable));
        conceal(object, &value.with_marks_at(&paths, Marks::CONCEALED))
    }

    pub fn outputs(&self, mut outputs: Outputs) -> Result<Outputs> {
        for (name, output) in outputs.iter_mut().filter(|_| self.known.is_some()) {
            let (stored, value) = (output.value()?, self.output_value(name, output)?);
            if value.marked_paths(Marks::SECRET) != stored.marked_paths(Marks::SECRET) {
                *output = Output::new(&value)?;
            }
        }
        Ok(outputs)
    }

    /// The value of one version, with a mark on all that may be secret.
    pub fn output_value(&self, name: &Text, output: &Output) -> Result<Value> {
        let stored = output.value()?;
        let Some(known) = &self.known else { return Ok(stored) };
        Ok(match known.outputs.contains(name) && !stored.marks().is_secret() {
            true => stored.with_marks(Marks::CONCEALED),
            false => known.finder.conceal(&stored),
        })
    }
}

impl KnownSecrets {
    fn new(
        project: &Project,
        objects: impl IntoIterator<Item = (ObjectKey, Arc<Object>)>,
        outputs: impl IntoIterator<Item = (Text, Output)>,
    ) -> Result<Self> {
        let (mut secrets, mut paths) = (Secrets::default(), HashMap::<_, HashSet<_>>::new());
        let objects = objects.into_iter().filter(|(_, it)| it.may_have_secrets());
        let mut objects = Vec::from_iter(objects);
        let schemas = give_types(project, objects.iter_mut().map(|(key, it)| (&*key, it)))?;
        for ((key, object), schema) in objects.into_iter().zip(schemas) {
            let value = marked(&object, &schema)?;
            secrets.add_but_small_numbers(&value);
            let marked = value.marked_paths(Marks::SECRET).into_iter().filter(|it| !it.is_empty());
            paths.entry(key.address).or_default().extend(marked);
        }
        let mut names = HashSet::new();
        for (name, output) in outputs {
            let value = output.value()?;
            // An output may be sensitive only because one of its parts is.
            if value.items().is_empty() {
                secrets.add_but_small_numbers(&value);
            }
            names.extend(value.marks().is_secret().then_some(name));
        }
        Ok(Self { finder: secrets.finder(Search::Anywhere), paths, outputs: names })
    }
}

/// Finds each object's schema, and gives its type to an object that was pushed without one.
pub(super) fn give_types<'o>(
    project: &Project,
    objects: impl Iterator<Item = (&'o ObjectKey, &'o mut Arc<Object>)>,
) -> Result<Vec<Option<Arc<Schema>>>> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let typed = objects.map(|(key, object)| {
        let schema = runtime.block_on(project.engine().schema_of(key, object));
        if let (None, Some(schema)) = (object.ty, &schema) {
            Arc::make_mut(object).ty = Some(schema.ty());
        }
        schema
    });
    Ok(typed.collect())
}

fn marked(object: &Object, schema: &Option<Arc<Schema>>) -> Result<Value> {
    Ok(schema.iter().fold(object.value()?, |value, schema| schema.block.mark_secrets(value)))
}

/// Gives an object the concealed parts of `value`, which is its own.
fn conceal(object: &mut Arc<Object>, value: &Value) -> Result {
    if value.marked_paths(Marks::SECRET) != object.value()?.marked_paths(Marks::SECRET) {
        Arc::make_mut(object).payload = object.payload.concealing(value)?;
    }
    Ok(())
}
