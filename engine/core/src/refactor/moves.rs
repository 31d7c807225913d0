//! Where stored objects go: by `moved` blocks, and by the moves that need none. Adding `count` to a
//! block makes its object the first instance, and removing `count` undoes that.

use esker_lang::{Config, ModuleId, Moved, Repetition};
use esker_state::State;
use esker_value::{
    Address, Diagnostic, Diagnostics, InstanceKey, Mode, ModuleStep, Region, ResourceId,
};
use foldhash::{HashMap, HashSet};

use super::regions::{declared_at, from_root};

/// The stored address of each object that moves, by its new one.
pub(crate) type Origins = HashMap<Address, Address>;

/// A `moved` block in one call of its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Statement {
    module: ModuleId,
    /// Its position among the module's `moved` blocks.
    at: usize,
}

#[derive(Default)]
pub(crate) struct Moves {
    /// By their module, their `from`, and whether they take all its instances.
    statements: HashMap<(ModuleId, Region, bool), usize>,
    /// The blocks that a statement names, for which no move is implied.
    named: HashSet<Region>,
}

fn takes_all_instances(moved: &Moved) -> bool {
    [&moved.from, &moved.to].iter().all(|end| *end.key() == InstanceKey::None)
}

fn block(config: &Config, Statement { module, at }: Statement) -> &Moved {
    &config.modules[module].module.moves[at]
}

impl Moves {
    pub fn new(config: &Config, problems: &mut Diagnostics) -> Self {
        let modules = config.modules.iter().enumerate();
        let all = modules.flat_map(|(id, it)| {
            (0..it.module.moves.len()).map(move |at| Statement { module: id, at })
        });
        let (mut moves, mut ends) = (Self::default(), HashMap::default());
        for statement @ Statement { module, at } in all.clone() {
            let moved = block(config, statement);
            let is_whole = takes_all_instances(moved);
            let [from, to] = [&moved.from, &moved.to].map(|end| from_root(config, module, end));
            moves.statements.insert((module, moved.from.clone(), is_whole), at);
            moves.named.extend([from.without_keys(), to.without_keys()]);
            if is_whole && is_plainly_declared(config, module, &moved.from) {
                problems.push(still_declared(config, moved, &from));
            }
            for (word, own, other) in [("to", &from, &to), ("from", &to, &from)] {
                let entry = ends.entry((word, own.clone(), is_whole));
                let (first, span) = entry.or_insert((other.clone(), moved.span));
                if first != other {
                    let summary = format!("{own} moves both {word} {first} and {word} {other}");
                    let error = Diagnostic::error(summary).at(moved.span);
                    problems.push(error.also(*span, "the other move is here"));
                }
            }
        }
        if !problems.has_errors() {
            problems.keep(moves.refuse_cycles(config, all));
        }
        moves
    }

    /// Finds cycles of moves even where the state has no object to move, by following each `from`.
    fn refuse_cycles(
        &self,
        config: &Config,
        all: impl Iterator<Item = Statement>,
    ) -> Result<(), Diagnostic> {
        let mut followed = HashSet::default();
        for statement in all {
            let from = from_root(config, statement.module, &block(config, statement).from);
            let nameless =
                ResourceId { mode: Mode::Managed, type_name: "".into(), name: "".into() };
            let (resource, key) = from.resource.unwrap_or((nameless, InstanceKey::None));
            let (mut address, mut chain) =
                (Address { module: from.module, resource, key }, Vec::new());
            while let Some((next, to)) = self.written_step(config, &address) {
                chain.push(next);
                if !followed.insert(next) {
                    refuse_repeat(config, &chain)?;
                    break;
                }
                address = to;
            }
        }
        Ok(())
    }

    /// An error if a statement moves objects away from an instance that the configuration has.
    pub fn refuse_moved_away(&self, config: &Config, address: &Address) -> Result<(), Diagnostic> {
        match self.written_step(config, address) {
            Some((statement, _)) => {
                Err(still_declared(config, block(config, statement), &address.clone().into()))
            }
            None => Ok(()),
        }
    }

    /// Moves the objects within `state`. One whose new address is taken stays, with a warning.
    pub fn apply(&self, config: &Config, state: &mut State, problems: &mut Diagnostics) -> Origins {
        let mut addresses: Vec<&Address> = state.objects.keys().map(|key| &key.address).collect();
        addresses.dedup();
        let managed = addresses.iter().filter(|address| address.resource.mode == Mode::Managed);
        let mut moving: Vec<(usize, &Address, Address)> = managed
            .filter_map(|from| {
                let (steps, to) = problems.keep(self.destination(config, from))??;
                Some((steps, *from, to))
            })
            .collect();
        if moving.is_empty() {
            return Origins::default();
        }
        // Of two objects on one chain of moves, the one further along is the later.
        moving.sort();
        let mut taken: HashSet<Address> = addresses.into_iter().cloned().collect();
        let mut origins = Origins::default();
        for (_, from, to) in moving {
            if taken.insert(to.clone()) {
                taken.remove(from);
                origins.insert(to, from.clone());
            } else {
                problems.push(
                    Diagnostic::warning(format!("{from} cannot move to {to}"))
                        .detail("The destination address already has an object, so this object was not moved.")
                        .help("if this object should not be destroyed, use `esker state mv` or `state rm`"),
                );
            }
        }
        state.relocate(&origins.iter().map(|(to, from)| (from.clone(), to.clone())).collect());
        origins
    }

    /// The number of moves that an object makes and where it ends, unless it stays.
    fn destination(
        &self,
        config: &Config,
        start: &Address,
    ) -> Result<Option<(usize, Address)>, Diagnostic> {
        let (mut end, mut chain, mut used) = (None, Vec::new(), HashSet::default());
        for steps in 1.. {
            let address = end.as_ref().map_or(start, |(_, address)| address);
            let to = match self.written_step(config, address) {
                Some((statement, to)) => {
                    chain.push(statement);
                    if !used.insert(statement) {
                        refuse_repeat(config, &chain)?;
                    }
                    to
                }
                None if let Some(to) = self.implied_step(config, address) => to,
                None => break,
            };
            end = Some((steps, to));
        }
        Ok(end)
    }

    /// The statement that names the address most closely, and where that takes it.
    fn written_step(&self, config: &Config, address: &Address) -> Option<(Statement, Address)> {
        if self.statements.is_empty() {
            return None;
        }
        let steps = &address.module;
        let modules = (0..=steps.len()).map_while(|depth| config.module_at(&steps[..depth]));
        let mut bases: Vec<(usize, ModuleId)> = modules.enumerate().collect();
        bases.retain(|(_, module)| !config.modules[*module].module.moves.is_empty());
        for around in Region::from(address.clone()).and_outwards() {
            let length = around.module.len();
            for &(depth, module) in bases.iter().rev().filter(|(depth, _)| *depth <= length) {
                let from = Region {
                    module: steps[depth..length].iter().cloned().collect(),
                    ..around.clone()
                };
                let whole = (module, from.with_key(InstanceKey::None), true);
                let found = self.statements.get(&(module, from, false));
                let Some(&at) = found.or_else(|| self.statements.get(&whole)) else { continue };
                let statement = Statement { module, at };
                let moved = block(config, statement);
                let mut to = moved.to.within(&steps.prefix(depth));
                if takes_all_instances(moved) {
                    to = to.with_key(around.key().clone());
                }
                let (resource, key) =
                    to.resource.unwrap_or_else(|| (address.resource.clone(), address.key.clone()));
                let module_steps = to.module.iter().chain(&steps[length..]).cloned().collect();
                return Some((statement, Address { module: module_steps, resource, key }));
            }
        }
        None
    }

    /// Gives the outermost part of the address that needs it the key that its block now has.
    fn implied_step(&self, config: &Config, address: &Address) -> Option<Address> {
        let is_free = |region: Region| !self.named.contains(&region.without_keys());
        let mut module = &config.modules[0];
        for (at, step) in address.module.iter().enumerate() {
            let repetition = &module.module.calls.get(&step.name)?.repetition;
            if let Some(key) = implied_key(repetition, &step.key)
                && is_free(Region { module: address.module.prefix(at + 1), resource: None })
            {
                let mut steps: Vec<ModuleStep> = address.module.to_vec();
                steps[at].key = key;
                return Some(Address { module: steps.into_iter().collect(), ..address.clone() });
            }
            module = &config.modules[*module.children.get(&step.name)?];
        }
        let repetition = &module.module.resources.get(&address.resource)?.repetition;
        let key = implied_key(repetition, &address.key)?;
        is_free(address.clone().into()).then(|| address.with_key(key))
    }
}

fn implied_key(repetition: &Repetition, key: &InstanceKey) -> Option<InstanceKey> {
    match key {
        InstanceKey::None if matches!(repetition, Repetition::Count(_)) => {
            Some(InstanceKey::Index(0))
        }
        InstanceKey::Index(0) if !repetition.has_keys() => Some(InstanceKey::None),
        _ => None,
    }
}

/// Whether a block is declared, in modules that are sure to have the instance that `end` names.
fn is_plainly_declared(config: &Config, module: ModuleId, end: &Region) -> bool {
    let above = end.module.len() - usize::from(end.resource.is_none());
    let descend = |module: ModuleId, step: &ModuleStep| {
        let node = &config.modules[module];
        let is_single = matches!(node.module.calls.get(&step.name)?.repetition, Repetition::Single);
        node.children
            .get(&step.name)
            .copied()
            .filter(|_| is_single && step.key == InstanceKey::None)
    };
    end.module[..above].iter().try_fold(module, descend).is_some()
        && declared_at(config, &from_root(config, module, end)).is_some()
}

fn still_declared(config: &Config, moved: &Moved, region: &Region) -> Diagnostic {
    let error = Diagnostic::error(format!("{region} has moved, but is still declared"))
        .at(moved.span)
        .help(format!("declare it as {} instead, or delete this `moved` block", moved.to));
    match declared_at(config, region) {
        Some(span) => error.also(span, "declared here"),
        None => error,
    }
}

/// An error if the last statement of a chain of moves came earlier in it too.
fn refuse_repeat(config: &Config, chain: &[Statement]) -> Result<(), Diagnostic> {
    const LISTED: usize = 50;
    let Some((last, before)) = chain.split_last() else { return Ok(()) };
    let Some(start) = before.iter().position(|statement| statement == last) else { return Ok(()) };
    let lines = before[start..].iter().take(LISTED).map(|statement| {
        let Moved { from, to, span } = block(config, *statement);
        format!("{from} moves to {to} at {span}")
    });
    Err(Diagnostic::error("Cycle: these `moved` blocks form a loop")
        .at(block(config, *last).span)
        .detail(lines.collect::<Vec<_>>().join("\n"))
        .help("delete the oldest of these blocks"))
}
