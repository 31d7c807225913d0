//! What a plan holds. It is whole in itself: showing or applying it reads no configuration file.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use esker_state::{Edit, ObjectKey, State, Status};
use esker_value::{
    Address, BlockAddress, Mode, Path, ProviderAddress, ResourceId, Schema, Span, Text, Value,
};
use serde::{Deserialize, Serialize, Serializer};

use crate::{Checked, Deferral, Suggestion};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub goal: Goal,
    pub time: SystemTime,
    pub sources: esker_lang::SavedSources,
    /// The root module's variables. A plan file leaves out the ephemeral ones.
    #[serde(serialize_with = "without_ephemeral")]
    pub variables: BTreeMap<Text, Variable>,
    /// The state after refreshing it, reading data sources, and moving and importing objects. Its
    /// version is that of the stored state, and its intents are the interrupted ones.
    pub prior: State,
    /// What turns the stored state into `prior`. Apply writes these first.
    #[serde(with = "esker_state::packed")]
    pub state_edits: Vec<Edit>,
    /// What the refresh found: updates and deletes that happened outside Esker. In a plan that
    /// only refreshes, also the moves. Sorted.
    pub drift: Vec<Change>,
    /// Sorted. A no-op is here only if the object moves or is imported.
    pub changes: Vec<Change>,
    /// The resources that stay as they are in `prior`. Sorted.
    pub unchanged: Vec<Address>,
    /// With `-refresh=changed`: how many objects it has taken as they are stored, without reading them.
    pub unread: Option<usize>,
    /// Whether `-target` or `-exclude` narrowed it.
    pub is_targeted: bool,
    /// Its `-target`, `-exclude` and `-replace` flags, each with its address. Sorted.
    pub address_flags: Vec<String>,
    /// Planning failed, and this is what it had found by then. It can be shown, but not applied.
    pub is_errored: bool,
    /// Sorted by label.
    pub deferred: Vec<Deferral>,
    /// Says of each deferred block which change its `replace_triggered_by` names. Only a plan that
    /// follows in the same command still sees that change. Sorted.
    pub pending_triggers: Vec<String>,
    pub checks: Vec<Checked>,
    pub suggestions: Vec<Suggestion>,
    /// Every root output that it covers, changed or not.
    pub outputs: BTreeMap<Text, OutputChange>,
    /// For each block with an update, a replacement or a read, the references in its arguments.
    pub feeds: BTreeMap<BlockAddress, Vec<Feed>>,
    /// The schema of each type in the configuration or the state, keyed as `data.local_file` or
    /// `local_file`.
    pub schemas: BTreeMap<String, Arc<Schema>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    /// Make the objects match the configuration.
    Converge,
    Destroy,
    /// Make the state match the objects.
    Refresh,
}

fn without_ephemeral<S: Serializer>(
    variables: &BTreeMap<Text, Variable>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let lasting = variables.iter().filter(|(_, it)| !it.value.marks().is_ephemeral());
    lasting.collect::<BTreeMap<_, _>>().serialize(serializer)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Converted to its type, and marked if sensitive.
    pub value: Value,
    /// Where the value was set, unless it is the default.
    pub origin: Option<Location>,
    /// The same exactly. A plan file holds no variable file.
    #[serde(skip)]
    pub span: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub key: ObjectKey,
    /// Where the stored state has the object, if it moves.
    pub previous_address: Option<Address>,
    pub provider: Arc<ProviderAddress>,
    pub action: Action,
    pub reason: Option<Reason>,
    /// Null before a create or a read. Both values carry their marks.
    pub before: Value,
    /// Null after a delete.
    pub after: Value,
    /// For an update or a replacement, the attributes that bring it about.
    pub causes: Vec<Cause>,
    /// Of a delete, or of the old object in a replacement.
    pub destruction: Destruction,
    /// The id or the identity by which the object is imported first, with its marks.
    pub import_id: Option<Value>,
    /// The element of `replace_triggered_by` that asks for a replacement.
    pub trigger: Option<Box<Feed>>,
    /// Set in an offline plan, if the action is only the gravest that may happen.
    pub doubt: Option<Doubt>,
}

/// What an offline plan cannot know.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Doubt {
    /// Whether these arguments change. With `is_updated`, there is an update in any case.
    Values { arguments: Vec<Text>, is_updated: bool },
    /// Whether what `replace_triggered_by` names changes.
    Trigger,
    /// Which instances its block has.
    Instances,
    /// Whether it is among the instances that its block has already.
    Existence,
    /// What the object to import is like.
    Import,
    /// What the provider would plan, as it needs its service or the real object. It has said this.
    Provider(Text),
}

/// When an object is destroyed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Destruction {
    /// Before the creates and updates around it.
    First,
    /// After them. The block is the dependant whose `create_before_destroy` it inherits.
    Last(Option<Box<BlockAddress>>),
    /// Not by this plan: it stays deposed, as deferred objects may use it.
    Later,
    /// Never: a replacement forgets the old object, because of `destroy = false`.
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    NoOp,
    Create,
    /// Read a data source during apply.
    Read,
    Update,
    Replace,
    Delete,
    /// Take it out of the state, and leave it be.
    Forget,
}

/// Why an action was chosen, where the attributes alone do not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// Replace: it is half made.
    Tainted,
    /// Replace: see the causes.
    CannotUpdate,
    /// Replace: `-replace` names it.
    Requested,
    /// Replace: see the trigger.
    Triggered,
    /// Update: the last apply left it unfinished.
    Incomplete,
    /// Create: the refresh found it gone.
    Vanished,
    /// Delete: its block is not in the configuration.
    NoBlock,
    /// Delete: it moves to a block that is not in the configuration.
    NoMoveTarget,
    /// Delete: its block is not enabled.
    Disabled,
    /// Delete: its module instance is not in the configuration.
    NoModule,
    /// Delete: its key is not of the kind that the block now has.
    WrongRepetition,
    /// Delete: its index is not below `count`.
    CountIndex,
    /// Delete: its key is not in `for_each`.
    EachKey,
    /// Forget: its block has `destroy = false`.
    KeptByConfig,
    /// Forget: its block had `destroy = false` when it was last applied.
    KeptByState,
    /// Read: an argument is not known yet.
    ConfigUnknown,
    /// Read: something that it depends on has a change pending.
    DependencyPending,
    /// Read: it stands in a `check` block, which looks again once all is done.
    Check,
    /// Read: it has the outputs that another root module's plan will give. `before` has those that
    /// are stored. Such a plan is only shown, and never applied.
    Foreseen,
}

/// One attribute's part in a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// Its keys may lie inside a secret, so cut it at the first mark before showing it to people.
    pub path: Path,
    /// The description of the provider's rule that acted, if one did.
    pub rule: Option<String>,
    pub replaces: bool,
}

/// A reference that feeds one argument of a block. The plan cannot tell which of several changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feed {
    /// A top-level attribute.
    pub argument: Text,
    /// Such as `var.zone` or `random_id.suffix`.
    pub reference: String,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// Or else a flag or an environment variable, which has no lines.
    pub file: String,
    pub line: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputChange {
    /// Never `Read` or `Replace`.
    pub action: Action,
    /// A sensitive output is marked as a whole.
    pub before: Value,
    pub after: Value,
}

/// A replacement counts as one added and one destroyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub import: usize,
    pub forget: usize,
}

impl Counts {
    /// The line that tools look for.
    pub fn as_planned(self) -> String {
        let Self { add, change, destroy, import, forget } = self;
        let import = if import > 0 { format!(" {import} to import,") } else { String::new() };
        let forget = if forget > 0 { format!(", {forget} to forget") } else { String::new() };
        format!("Plan:{import} {add} to add, {change} to change, {destroy} to destroy{forget}.")
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.add += other.add;
        self.change += other.change;
        self.destroy += other.destroy;
        self.import += other.import;
        self.forget += other.forget;
    }
}

impl Plan {
    pub fn has_changes(&self) -> bool {
        self.shown_changes().next().is_some()
            || self.outputs.values().any(|output| output.action != Action::NoOp)
            || !self.deferred.is_empty()
            || (self.goal == Goal::Refresh && !self.drift.is_empty())
    }

    pub fn shown_changes(&self) -> impl Iterator<Item = &Change> + Clone {
        self.changes.iter().filter(|change| change.is_shown())
    }

    /// The existing objects that a later plan may destroy, once it can plan what this one defers.
    pub fn objects_at_risk(&self) -> impl Iterator<Item = &ObjectKey> {
        self.deferred.iter().flat_map(|deferral| &deferral.objects)
    }

    /// The deletes and the creates of which some may really be one object that has moved.
    pub fn possible_moves(&self) -> [Vec<&Change>; 2] {
        let is_sound =
            |key| self.prior.objects.get(key).is_some_and(|it| it.status != Status::Tainted);
        let with = |action| {
            self.changes.iter().filter(move |it| it.action == action && self.goal == Goal::Converge)
        };
        [
            with(Action::Delete)
                .filter(|it| it.key.deposed.is_none() && is_sound(&it.key))
                .collect(),
            with(Action::Create).filter(|it| it.reason != Some(Reason::Vanished)).collect(),
        ]
    }

    /// Whether it covers every block and every stored object.
    pub fn is_complete(&self) -> bool {
        !self.is_targeted && self.deferred.is_empty() && !self.is_errored
    }

    pub fn counts(&self) -> Counts {
        let count = |test: fn(&Change) -> bool| self.changes.iter().filter(|it| test(it)).count();
        Counts {
            add: count(|it| matches!(it.action, Action::Create | Action::Replace)),
            change: count(|it| it.action == Action::Update),
            destroy: count(Change::destroys),
            import: count(|it| it.import_id.is_some()),
            forget: count(Change::forgets),
        }
    }

    /// Where it has the change to an object.
    pub fn position(&self, key: &ObjectKey) -> Option<usize> {
        self.changes.binary_search_by(|change| change.key.cmp(key)).ok()
    }

    pub fn schema(&self, resource: &ResourceId) -> Option<&Arc<Schema>> {
        self.schemas.get(&Self::schema_key(resource.mode, &resource.type_name))
    }

    pub fn schema_key(mode: Mode, type_name: &str) -> String {
        format!("{}{type_name}", mode.prefix())
    }
}

impl Change {
    pub fn new(
        key: ObjectKey,
        provider: Arc<ProviderAddress>,
        action: Action,
        before: Value,
        after: Value,
    ) -> Self {
        Self {
            key,
            previous_address: None,
            provider,
            action,
            reason: None,
            before,
            after,
            causes: Vec::new(),
            destruction: Destruction::First,
            import_id: None,
            trigger: None,
            doubt: None,
        }
    }

    /// False for a read that is no change by itself: a `check` block's, or another root's outputs.
    pub fn is_shown(&self) -> bool {
        !matches!(self.reason, Some(Reason::Check | Reason::Foreseen))
    }

    /// Whether it creates, updates or reads.
    pub fn writes(&self) -> bool {
        matches!(self.action, Action::Create | Action::Read | Action::Update | Action::Replace)
    }

    pub fn destroys(&self) -> bool {
        matches!(self.action, Action::Delete | Action::Replace)
            && !matches!(self.destruction, Destruction::Later | Destruction::Never)
    }

    /// Whether an object leaves the state and goes on existing, also in a replacement.
    pub fn forgets(&self) -> bool {
        self.action == Action::Forget
            || (self.action == Action::Replace && self.destruction == Destruction::Never)
    }

    /// Whether it is a replacement in which the new object comes first.
    pub fn creates_first(&self) -> bool {
        self.action == Action::Replace
            && matches!(self.destruction, Destruction::Last(_) | Destruction::Later)
    }
}

impl Location {
    /// Makes a relative file start at a folder from which `way` leads to where it starts now.
    pub fn put_below(&mut self, way: &str) {
        if self.line.is_some() && !self.file.starts_with('/') {
            self.file = esker_lang::joined(way, &self.file);
        }
    }
}

impl From<Span> for Location {
    fn from(span: Span) -> Self {
        let source = span.source();
        Self { file: source.name().to_owned(), line: source.is_file().then(|| span.line()) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}
