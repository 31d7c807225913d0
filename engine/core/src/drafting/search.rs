//! The search: from a likely choice of arguments to one that plans no change, and then to the smallest.
//!
//! A schema does not say what the defaults are, or which arguments exclude each other. So each step is a
//! trial with the provider. A step handles an attribute in all nested objects at once, and therefore the number
//! of trials depends on the schema and not on the size of the object.

use std::collections::BTreeSet;

use esker_provider::protocol;
use esker_value::schema::{Nesting, Requirement, Rule};
use esker_value::{Address, Path, Value};

use super::arguments::{Argument, Arguments, Choice, route_of};
use super::differences::{Losses, changed_arguments};
use super::draft::Draft;
use super::json_text::JsonText;
use super::trial::{Trial, Verdict};
use crate::resource::{Block, unmarked};

/// An attribute with more values than this is left out of all nested objects, or of none.
const MOST_SINGLE_TRIALS: usize = 16;

pub(crate) async fn draft(block: &Block, address: &Address, current: &protocol::Instance) -> Draft {
    let bare = unmarked(current);
    let arguments = Arguments::of(&block.ty.schema.block, &bare.value);
    let search = Search { trial: Trial { block, address, current: &bare }, arguments };
    let (mut choice, is_clean) = search.converge(search.first_choice(), &[]).await;
    if is_clean {
        choice = search.prune(choice, &[]).await;
        choice = search.add_defining(choice).await;
        choice = search.encode_json(choice).await;
    }
    let is_made_up = |at: usize, _: &Argument<'_>| {
        choice.placeholders.contains(&at) && search.is_written(&choice, at)
    };
    let placeholders = search
        .arguments
        .groups(is_made_up)
        .into_iter()
        .map(|it| search.arguments.all[it[0]].route.clone());
    Draft {
        block: block.clone(),
        object: current.value.clone(),
        config: search.arguments.config(&choice),
        placeholders: placeholders.collect(),
        ignored: choice.ignored,
        is_clean,
    }
}

struct Search<'a> {
    trial: Trial<'a>,
    arguments: Arguments<'a>,
}

impl Search<'_> {
    async fn judge(&self, choice: &Choice) -> Verdict {
        self.trial.update(self.arguments.config(choice), &choice.ignored).await
    }

    fn is_written(&self, choice: &Choice, at: usize) -> bool {
        choice.written[at].is_some() && self.arguments.all[at].is_reachable(choice)
    }

    fn is_free(&self, choice: &Choice, at: usize) -> bool {
        choice.written[at].is_none() && self.arguments.all[at].is_reachable(choice)
    }

    /// The written arguments that may go.
    fn removable(&self, choice: &Choice, kept: &[usize]) -> Vec<Vec<usize>> {
        self.arguments.groups(|at, it| {
            self.is_written(choice, at) && !it.attribute.required && !kept.contains(&at)
        })
    }

    /// What is required, and what only a configuration or a default can have set.
    fn first_choice(&self) -> Choice {
        let written = self.arguments.all.iter().map(|it| match it.attribute {
            attribute if attribute.required && it.value.is_null() => {
                it.placeholders().into_iter().next()
            }
            attribute if attribute.required => Some(it.value.clone()),
            attribute => (!attribute.computed && attribute.deprecated.is_none() && !it.is_blank())
                .then(|| it.value.clone()),
        });
        let placeholders =
            self.arguments.groups(|_, it| it.attribute.required && it.value.is_null()).concat();
        Choice { written: written.collect(), ignored: Vec::new(), placeholders }
    }

    /// Gives the best choice that it finds, and whether that plans no change. It never leaves out `kept`.
    async fn converge(&self, start: Choice, kept: &[usize]) -> (Choice, bool) {
        let Some((mut choice, mut verdict)) = self.validated(start.clone(), kept).await else {
            return (start, false);
        };
        let mut tried = vec![false; choice.written.len()];
        while let Verdict::Changes { planned, .. } = &verdict {
            let next = match self.restore(&choice, planned, &mut tried, kept).await {
                None => self.ignore(&choice, planned).await,
                restored => restored,
            };
            let Some(next) = next else { break };
            (choice, verdict) = next;
        }
        (choice, verdict.is_clean())
    }

    /// The choice, repaired until the provider can plan it.
    async fn validated(&self, mut choice: Choice, kept: &[usize]) -> Option<(Choice, Verdict)> {
        let mut verdict = self.judge(&choice).await;
        while let Verdict::Refused { badness, complaint } = &verdict {
            (choice, verdict) = self.repair(&choice, *badness, complaint, kept).await?;
        }
        Some((choice, verdict))
    }

    /// The first change of one attribute that leaves fewer errors.
    async fn repair(
        &self,
        choice: &Choice,
        badness: (bool, usize),
        complaint: &str,
        kept: &[usize],
    ) -> Option<(Choice, Verdict)> {
        let arguments = &self.arguments;
        let real = arguments.groups(|at, it| self.is_free(choice, at) && !it.is_blank());
        // The older SDK reads an empty string for each top-level argument that it cannot read.
        let is_unread = |it: &Argument<'_>| {
            it.value.is_null() || (it.is_top_level() && it.value.as_str() == Some(""))
        };
        let blank =
            arguments.groups(|at, it| self.is_free(choice, at) && it.is_blank() && !is_unread(it));
        let unread = arguments.groups(|_, it| it.is_reachable(choice) && is_unread(it));

        // A value that was read is better than none, and none is better than one that is made up.
        // To lose all of some nested objects is worst.
        let (nested, plain): (Vec<_>, Vec<_>) = self
            .removable(choice, kept)
            .into_iter()
            .partition(|it| arguments.all[it[0]].attribute.nested().is_some());
        let mut steps = Vec::from_iter(real.into_iter().chain(blank).map(|it| (it, Edit::Add)));
        steps.extend(plain.into_iter().map(|it| (it, Edit::Remove)));
        for group in unread {
            steps.extend(
                arguments.all[group[0]]
                    .placeholders()
                    .into_iter()
                    .map(|it| (group.clone(), Edit::Set(it))),
            );
        }
        steps.extend(nested.into_iter().map(|it| (it, Edit::Remove)));
        steps.sort_by_key(|(group, _)| !complaint.contains(arguments.all[group[0]].name.as_str()));

        for (group, edit) in steps {
            let next = match edit {
                Edit::Add => arguments.adding(choice, &group),
                Edit::Remove => choice.without(&group),
                Edit::Set(value) => Choice {
                    placeholders: [&choice.placeholders[..], &group].concat(),
                    ..choice.setting(&group, |_| Some(value.clone()))
                },
            };
            let verdict = self.judge(&next).await;
            if verdict.badness() < badness {
                return Some((next, verdict));
            }
        }
        None
    }

    /// Adds an attribute whose value the plan would lose. No argument is `tried` twice.
    async fn restore(
        &self,
        choice: &Choice,
        planned: &Value,
        tried: &mut [bool],
        kept: &[usize],
    ) -> Option<(Choice, Verdict)> {
        let (arguments, Trial { block, current, .. }) = (&self.arguments, &self.trial);
        let losses = Losses::between(&block.ty.schema.block, &current.value, planned);
        arguments.at_paths(&choice.ignored).into_iter().for_each(|at| tried[at] = true);
        let mut groups = arguments.groups(|at, it| {
            !tried[at]
                && self.is_free(choice, at)
                && !it.value.is_null()
                && losses.has(&it.route, &it.value)
        });
        groups.sort_by_key(|group| losses.is_unknown(&arguments.all[group[0]].route));
        for group in groups {
            group.iter().for_each(|at| tried[*at] = true);
            if let Some(valid) =
                self.validated(arguments.adding(choice, &group), &[kept, &group].concat()).await
            {
                return Some(valid);
            }
        }
        None
    }

    /// The last resort, for a value that the provider does not read back as it is written.
    async fn ignore(&self, choice: &Choice, planned: &Value) -> Option<(Choice, Verdict)> {
        let mut changed = self.changed(planned);
        changed.retain(|(path, _)| !choice.ignored.contains(path));
        let are_unknown = changed.iter().map(|it| it.1).min()?;
        let mut next = choice.clone();
        next.ignored.extend(changed.into_iter().filter(|it| it.1 == are_unknown).map(|it| it.0));
        let added = &next.ignored[choice.ignored.len()..];
        match self.judge(&next).await {
            Verdict::Changes { planned, .. }
                if self.changed(&planned).iter().any(|it| added.contains(&it.0)) => {}
            Verdict::Refused { .. } => {}
            verdict => return Some((next, verdict)),
        }
        // What was read for such an argument may be only a hash of its value.
        let mut ignored = self.arguments.at_paths(added);
        ignored.retain(|at| !self.arguments.all[*at].attribute.required);
        self.validated(next.without(&ignored), &[]).await
    }

    fn changed(&self, planned: &Value) -> Vec<(Path, bool)> {
        let Trial { block, current, .. } = &self.trial;
        changed_arguments(&block.ty.schema.block, &current.value, planned, &Path::root())
    }

    /// Leaves out whatever a clean choice can do without.
    async fn prune(&self, mut choice: Choice, kept: &[usize]) -> Choice {
        // Outer attributes come first.
        let routes =
            BTreeSet::from_iter(choice.ignored.iter().map(route_of).map(|it| (it.len(), it)));
        for (_, route) in routes {
            let mut next = choice.clone();
            next.ignored.retain(|it| route_of(it) != route);
            self.take_if_clean(&mut choice, next).await;
        }
        // One argument may be needed only because another is there.
        let mut is_smaller = true;
        while std::mem::take(&mut is_smaller) {
            for mut group in self.removable(&choice, kept) {
                group.retain(|at| self.is_written(&choice, *at));
                let next = choice.without(&group);
                if !group.is_empty() && self.take_if_clean(&mut choice, next).await {
                    is_smaller = true;
                } else if (2..=MOST_SINGLE_TRIALS).contains(&group.len()) {
                    for at in group {
                        let next = choice.without(&[at]);
                        is_smaller |= self.take_if_clean(&mut choice, next).await;
                    }
                }
            }
        }
        choice
    }

    async fn take_if_clean(&self, choice: &mut Choice, next: Choice) -> bool {
        let is_clean = self.judge(&next).await.is_clean();
        if is_clean {
            *choice = next;
        }
        is_clean
    }

    /// A provider keeps the value of an optional, computed argument that is left out. So a bucket plans no
    /// change without its name, nor a firewall without its rules. But such a block would create another object,
    /// and so these arguments are written too.
    async fn add_defining(&self, mut choice: Choice) -> Choice {
        let is_candidate = |at: usize, it: &Argument<'_>| {
            it.is_top_level()
                && self.is_free(&choice, at)
                && !it.is_blank()
                && it.attribute.deprecated.is_none()
        };
        let candidates = self.arguments.groups(is_candidate).concat();
        if candidates.is_empty() {
            return choice;
        }
        let (mut created, mut kept) =
            (self.trial.create(self.arguments.config(&choice)).await, Vec::new());
        for at in candidates {
            let argument = &self.arguments.all[at];
            let next = self.arguments.adding(&choice, &[at]);
            if created.as_ref().and_then(|it| it.at(&argument.route)) == Some(&argument.value) {
                continue;
            } else if holds_entries(argument) {
                kept.push(at);
                let (next, is_clean) =
                    self.converge(self.with_contents(next, argument), &kept).await;
                if is_clean && next.ignored == choice.ignored {
                    choice = self.prune(next, &kept).await;
                }
            } else if argument.attribute.computed {
                let creates_now = match created {
                    None => self.trial.create(self.arguments.config(&next)).await,
                    Some(_) => None,
                };
                let defines = creates_now.is_some()
                    || names_another_object(argument)
                    || self.forces_replacement(&choice, at).await;
                if defines && self.take_if_clean(&mut choice, next).await {
                    created = created.or(creates_now);
                    kept.push(at);
                }
            }
        }
        choice
    }

    /// The choice, with the likely arguments within a nested attribute.
    fn with_contents(&self, choice: Choice, outer: &Argument<'_>) -> Choice {
        let inner =
            self.arguments.groups(|_, it| !it.is_top_level() && it.route.starts_with(&outer.route));
        let first = self.first_choice();
        choice.setting(&inner.concat(), |at| first.written[at].clone())
    }

    async fn forces_replacement(&self, choice: &Choice, at: usize) -> bool {
        let Argument { route, attribute, .. } = &self.arguments.all[at];
        let changed = choice.setting(&[at], |_| Some(Value::unknown(attribute.ty())));
        matches!(self.judge(&changed).await, Verdict::Changes { replacing, .. } if replacing.iter().any(|it| it.starts_with(route)))
    }

    /// Spells each string of JSON as `jsonencode` does, where the provider takes both for the same.
    async fn encode_json(&self, mut choice: Choice) -> Choice {
        let respelled = |it: &Argument<'_>| {
            Some(Value::from(JsonText::of(&it.value)?.encoded)).filter(|text| *text != it.value)
        };
        for group in
            self.arguments.groups(|at, it| self.is_written(&choice, at) && respelled(it).is_some())
        {
            let next = choice.setting(&group, |at| respelled(&self.arguments.all[at]));
            self.take_if_clean(&mut choice, next).await;
        }
        choice
    }
}

/// Without such an argument, nothing would order the two objects when they are destroyed.
fn names_another_object(argument: &Argument<'_>) -> bool {
    ["_arn", "_arns", "_id", "_ids"].iter().any(|it| argument.name.ends_with(it))
}

enum Edit {
    Add,
    Remove,
    Set(Value),
}

/// Whether it is a set of objects that someone has added, such as rules, and not one object of settings.
fn holds_entries(Argument { attribute, .. }: &Argument<'_>) -> bool {
    let is_single = |rule: &Rule| matches!(rule, Rule::Check(Requirement::Within { most: Some(most), .. }) if most.0.as_i64() == Some(1));
    attribute.nested().is_some_and(|it| it.nesting == Nesting::Set)
        && !attribute.rules.iter().any(is_single)
}
