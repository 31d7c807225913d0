//! A plan. Other tools parse its headings and its summary, so their wording is fixed.

use std::io::{self, Write};

use esker_plan::{Action, Change, Deferral, Goal, OutputChange, Plan, Reason, Suggestion};
use esker_value::{Schema, Search, SecretFinder};
use foldhash::HashMap;

use super::page::{Color, Page};
use super::tree::INDENT;
use crate::Style;
use crate::copies::secrets_of;
use crate::diff::{Differ, Entry, Mask};
use crate::reasons::{Reasons, unread_objects};

/// What a replacement does with the old object. Other actions count as `DestroysFirst`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    DestroysFirst,
    CreatesFirst,
    Forgets,
}

/// Each kind of change, and its meaning.
const LEGEND: [((Action, Order), &str); 8] = [
    ((Action::Create, Order::DestroysFirst), "create"),
    ((Action::Update, Order::DestroysFirst), "update in-place"),
    ((Action::Delete, Order::DestroysFirst), "destroy"),
    ((Action::Replace, Order::DestroysFirst), "destroy and then create replacement"),
    ((Action::Replace, Order::CreatesFirst), "create replacement and then destroy"),
    ((Action::Replace, Order::Forgets), "forget and then create replacement"),
    ((Action::Read, Order::DestroysFirst), "read during apply"),
    ((Action::Forget, Order::DestroysFirst), "forget"),
];

/// Writes what drifted, what will change and why, the counts, and the changes to outputs.
pub fn write_plan(out: &mut dyn Write, plan: &Plan, style: Style) -> io::Result<()> {
    let has_values = plan.has_changes() || !plan.drift.is_empty();
    let secrets = secrets_of(has_values.then_some(plan).filter(|_| !style.show_sensitive), &[]);
    let mut writer = PlanWriter {
        out,
        plan,
        secrets: secrets.finder(Search::Anywhere),
        page: Page::new(style),
        differ: Differ::new(style.show_sensitive),
        is_for_tools: style.is_for_tools,
    };
    writer.drift()?;
    if plan.has_changes() {
        writer.changes(&Reasons::new(plan, style.show_sensitive))?;
        writer.outputs();
        writer.deferred();
        writer.suggestions();
        if plan.is_errored {
            writer.page.end_line();
            writer
                .page
                .paint(
                    Color::BOLD,
                    "Planning failed, so this plan is incomplete and cannot be applied.",
                )
                .end_line();
        }
    } else if !plan.is_errored {
        let sentence = match plan.goal {
            Goal::Converge => " Your infrastructure matches the configuration.",
            Goal::Refresh => " Your infrastructure still matches the configuration.",
            Goal::Destroy => " No objects need to be destroyed.",
        };
        writer.page.paint(Color::GREEN, "No changes.").paint(Color::BOLD, sentence).end_line();
    }
    if let Some(count) = plan.unread {
        writer
            .page
            .end_line()
            .paint(Color::CYAN, format!("Note: With -refresh=changed, {}.", unread_objects(count)))
            .end_line();
    }
    writer.page.send(writer.out)
}

struct PlanWriter<'a> {
    out: &'a mut dyn Write,
    plan: &'a Plan,
    /// For stored values, which lack their marks if another engine or an earlier configuration
    /// stored them. Planned values have theirs, so what `nonsensitive` lets through shows.
    secrets: SecretFinder,
    page: Page,
    differ: Differ,
    is_for_tools: bool,
}

impl<'a> PlanWriter<'a> {
    fn schema(&self, change: &Change) -> Option<&'a Schema> {
        self.plan.schema(&change.key.address.resource).map(|it| &**it)
    }

    fn has_actions(&self) -> bool {
        self.plan.shown_changes().next().is_some()
    }

    fn drift(&mut self) -> io::Result<()> {
        if self.plan.drift.is_empty() {
            return Ok(());
        }
        let planned: HashMap<_, _> =
            self.plan.changes.iter().map(|it| (&it.key, &it.after)).collect();
        self.page
            .paint(Color::CYAN, "Note: Objects have changed outside of Esker")
            .end_line()
            .end_line();
        for drift in &self.plan.drift {
            let heading = match (drift.action, &drift.previous_address) {
                (Action::NoOp, Some(previous)) => format!("{previous} has moved to {}", drift.key),
                (Action::Delete, _) => format!("{} has been deleted", drift.key),
                _ => format!("{} has changed", drift.key),
            };
            self.page.spaces(2).paint(Color::BOLD, format_args!("# {heading}")).end_line();
            if drift.action == Action::Update {
                // The stored object does not know yet what this plan makes sensitive.
                let mask = Mask::of(planned.get(&drift.key).copied());
                let [old, new] = [&drift.before, &drift.after]
                    .map(|it| mask.apply(self.secrets.conceal_within(it)));
                let diff = self.differ.change([&old, &new], self.schema(drift), &[]);
                self.symbol(kind(drift)).resource(&drift.key.address.resource, &diff, INDENT);
            }
            self.page.end_line().send(self.out)?;
        }
        match self.plan.goal {
            Goal::Refresh => {
                self.page.put("Applying this plan records these changes in the state, and changes no infrastructure.")
            }
            _ => self.page.put("The plan starts from these objects as they are now."),
        };
        self.page.end_line().end_line();
        Ok(())
    }

    fn changes(&mut self, reasons: &Reasons<'_>) -> io::Result<()> {
        if !self.has_actions() {
            return Ok(());
        }
        self.legend();
        let actor = if self.is_for_tools { "OpenTofu" } else { "Esker" };
        self.page
            .put(format_args!("{actor} will perform the following actions:"))
            .end_line()
            .end_line();
        for change in self.plan.shown_changes() {
            self.heading(change);
            for remark in reasons.of(change) {
                self.page.put(format_args!("  # ({remark})")).end_line();
            }
            // A forgotten object stays as it is.
            let before = self.secrets.conceal_within(&change.before);
            let after = if change.action == Action::Forget { &before } else { &change.after };
            let diff = self.differ.change([&before, after], self.schema(change), &change.causes);
            self.symbol(kind(change)).resource(&change.key.address.resource, &diff, INDENT);
            self.page.end_line().send(self.out)?;
        }
        self.page.paint(Color::BOLD, self.plan.counts().as_planned()).end_line();
        Ok(())
    }

    fn legend(&mut self) {
        let is_used = |action| self.plan.shown_changes().any(|change| kind(change) == action);
        let used: Vec<_> = LEGEND.iter().filter(|(action, _)| is_used(*action)).collect();
        if used.is_empty() {
            return;
        }
        self.page.put("Symbols in this plan:").end_line();
        for (action, meaning) in used {
            self.symbol(*action).put(meaning).end_line();
        }
        self.page.end_line();
    }

    fn symbol(&mut self, (action, order): (Action, Order)) -> &mut Page {
        let page = &mut self.page;
        match action {
            Action::NoOp => page.spaces(3),
            Action::Create => page.spaces(2).paint(Color::GREEN, '+'),
            Action::Update => page.spaces(2).paint(Color::YELLOW, '~'),
            Action::Delete => page.spaces(2).paint(Color::RED, '-'),
            Action::Forget => page.spaces(2).paint(Color::RED, '.'),
            Action::Replace if order == Order::Forgets => {
                page.paint(Color::RED, '.').put('/').paint(Color::GREEN, '+')
            }
            Action::Replace if order == Order::CreatesFirst => {
                page.paint(Color::GREEN, '+').put('/').paint(Color::RED, '-')
            }
            Action::Replace => page.paint(Color::RED, '-').put('/').paint(Color::GREEN, '+'),
            Action::Read => page.spaces(1).paint(Color::CYAN, "<="),
        }
        .spaces(1)
    }

    fn heading(&mut self, change: &Change) {
        let (key, page) = (&change.key, self.page.spaces(2));
        if let (Action::NoOp, Some(previous)) = (change.action, &change.previous_address) {
            page.paint(Color::BOLD, format_args!("# {previous} has moved to {key}")).end_line();
            return;
        }
        page.paint(Color::BOLD, format_args!("# {key}")).spaces(1);
        match change.action {
            Action::NoOp => page.put("will be imported"),
            Action::Forget => page.put("will be removed from the state, but will not be destroyed"),
            Action::Create => page.put("will be created"),
            Action::Read => page.put("will be read during apply"),
            Action::Update => page.put("will be updated in-place"),
            Action::Delete => page.paint(Color::RED, "will be destroyed"),
            Action::Replace if change.reason == Some(Reason::Tainted) => {
                page.paint(Color::RED, "is tainted, so it must be replaced")
            }
            Action::Replace if change.reason == Some(Reason::Requested) => {
                page.paint(Color::RED, "will be replaced, as requested")
            }
            Action::Replace if change.reason == Some(Reason::Triggered) => {
                page.paint(Color::RED, "will be replaced due to changes in replace_triggered_by")
            }
            Action::Replace => page.paint(Color::RED, "must be replaced"),
        }
        .end_line();
    }

    fn outputs(&mut self) {
        let changed = self.plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
        let entries: Vec<Entry> = changed
            .map(|(name, it)| {
                let output =
                    OutputChange { before: self.secrets.conceal(&it.before), ..it.clone() };
                Entry { key: name.clone(), diff: self.differ.output(&output) }
            })
            .collect();
        if entries.is_empty() {
            return;
        }
        if self.has_actions() {
            self.page.end_line();
        }
        self.page.put("Changes to Outputs:").end_line().outputs(&entries);
        if !self.has_actions() {
            self.page
                .end_line()
                .put("Applying this plan saves these outputs in the state, and changes no infrastructure.")
                .end_line();
        }
    }

    fn deferred(&mut self) {
        if self.plan.deferred.is_empty() {
            return;
        }
        let heading = "Deferred until this plan has been applied, so another plan is needed:";
        self.page.end_line().paint(Color::YELLOW, heading).end_line();
        for Deferral { label, obstacle, objects, .. } in &self.plan.deferred {
            self.page
                .spaces(2)
                .paint(Color::BOLD, format_args!("# {label} is deferred"))
                .end_line();
            self.page.put(format_args!("  # (because {obstacle})")).end_line();
            for object in objects {
                self.page
                    .put(format_args!("  #   {object} "))
                    .paint(Color::RED, "may be destroyed");
                self.page.end_line();
            }
        }
        let at_risk = match self.plan.objects_at_risk().count() {
            0 => return,
            1 => "1 existing object".into(),
            count => format!("{count} existing objects"),
        };
        let warning =
            format_args!("Once planned, the deferred changes may destroy or replace {at_risk}.");
        self.page.end_line().paint(Color::BOLD, warning).end_line();
    }

    fn suggestions(&mut self) {
        if self.plan.suggestions.is_empty() {
            return;
        }
        let note = "Note: This plan destroys objects, and creates others with the same settings";
        self.page.end_line().paint(Color::CYAN, note).end_line();
        self.page.put("If they were only renamed, keep them by adding this to the root module:");
        self.page.end_line();
        for Suggestion { from, to } in &self.plan.suggestions {
            self.page.end_line().put("moved {").end_line();
            self.page.put(format_args!("  from = {from}")).end_line();
            self.page.put(format_args!("  to   = {to}")).end_line().put('}').end_line();
        }
    }
}

fn kind(change: &Change) -> (Action, Order) {
    let order = match change.action {
        Action::Replace if change.creates_first() => Order::CreatesFirst,
        Action::Replace if change.forgets() => Order::Forgets,
        _ => Order::DestroysFirst,
    };
    (change.action, order)
}
