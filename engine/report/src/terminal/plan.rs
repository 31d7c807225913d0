//! A plan. Other tools parse its headings and its summary, so their wording is fixed.

use std::io::{self, Write};

use esker_plan::{Action, Change, Counts, Goal, Plan, Reason};
use esker_value::Schema;
use foldhash::HashMap;

use super::page::{Color, Page};
use super::tree::INDENT;
use crate::Style;
use crate::diff::{Differ, Entry, Mask};
use crate::reasons::Reasons;

const LEGEND: [(Action, &str); 5] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place"),
    (Action::Delete, "destroy"),
    (Action::Replace, "destroy and then create replacement"),
    (Action::Read, "read during apply"),
];

/// Writes what drifted, what will change and why, the counts, and the changes to outputs.
pub fn write_plan(out: &mut dyn Write, plan: &Plan, style: Style) -> io::Result<()> {
    let mut writer =
        PlanWriter { out, plan, page: Page::new(style), differ: Differ::new(style.show_sensitive) };
    writer.drift()?;
    if plan.has_changes() {
        writer.changes(&Reasons::new(plan, style.show_sensitive))?;
        writer.outputs();
    } else {
        let sentence = match plan.goal {
            Goal::Converge => " Your infrastructure matches the configuration.",
            Goal::Destroy => " No objects need to be destroyed.",
        };
        writer.page.paint(Color::GREEN, "No changes.").paint(Color::BOLD, sentence).end_line();
    }
    writer.page.send(writer.out)
}

struct PlanWriter<'a> {
    out: &'a mut dyn Write,
    plan: &'a Plan,
    page: Page,
    differ: Differ,
}

impl<'a> PlanWriter<'a> {
    fn schema(&self, change: &Change) -> Option<&'a Schema> {
        self.plan.schema(&change.key.address.resource).map(|it| &**it)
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
            let is_gone = drift.action == Action::Delete;
            let verb = if is_gone { "has been deleted" } else { "has changed" };
            self.page
                .spaces(2)
                .paint(Color::BOLD, format_args!("# {} {verb}", drift.key))
                .end_line();
            if !is_gone {
                // The stored object does not know yet what this plan makes sensitive.
                let mask = Mask::of(planned.get(&drift.key).copied());
                let [old, new] = [&drift.before, &drift.after].map(|it| mask.apply(it.clone()));
                let diff = self.differ.change([&old, &new], self.schema(drift), &[]);
                self.symbol(Action::Update).resource(&drift.key.address.resource, &diff, INDENT);
            }
            self.page.end_line().send(self.out)?;
        }
        self.page.put("The plan starts from these objects as they are now.").end_line().end_line();
        Ok(())
    }

    fn changes(&mut self, reasons: &Reasons<'_>) -> io::Result<()> {
        if self.plan.changes.is_empty() {
            return Ok(());
        }
        self.legend();
        self.page.put("Esker will perform the following actions:").end_line().end_line();
        for change in &self.plan.changes {
            self.heading(change);
            for remark in reasons.of(change) {
                self.page.put(format_args!("  # ({remark})")).end_line();
            }
            let diff = self.differ.change(
                [&change.before, &change.after],
                self.schema(change),
                &change.causes,
            );
            self.symbol(change.action).resource(&change.key.address.resource, &diff, INDENT);
            self.page.end_line().send(self.out)?;
        }
        let Counts { add, change, destroy } = self.plan.counts();
        let counts = format_args!(" {add} to add, {change} to change, {destroy} to destroy.");
        self.page.paint(Color::BOLD, "Plan:").put(counts).end_line();
        Ok(())
    }

    fn legend(&mut self) {
        let is_used = |action| self.plan.changes.iter().any(|change| change.action == action);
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

    fn symbol(&mut self, action: Action) -> &mut Page {
        let page = &mut self.page;
        match action {
            Action::NoOp => page.spaces(3),
            Action::Create => page.spaces(2).paint(Color::GREEN, '+'),
            Action::Update => page.spaces(2).paint(Color::YELLOW, '~'),
            Action::Delete => page.spaces(2).paint(Color::RED, '-'),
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
            Action::NoOp => page.put("stays as it is"),
            Action::Create => page.put("will be created"),
            Action::Read => page.put("will be read during apply"),
            Action::Update => page.put("will be updated in-place"),
            Action::Delete => page.paint(Color::RED, "will be destroyed"),
            Action::Replace if change.reason == Some(Reason::Tainted) => {
                page.paint(Color::RED, "is tainted, so it must be replaced")
            }
            Action::Replace => page.paint(Color::RED, "must be replaced"),
        }
        .end_line();
    }

    fn outputs(&mut self) {
        let changed = self.plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
        let entries: Vec<Entry> = changed
            .map(|(name, it)| Entry { key: name.clone(), diff: self.differ.output(it) })
            .collect();
        if entries.is_empty() {
            return;
        }
        if !self.plan.changes.is_empty() {
            self.page.end_line();
        }
        self.page.put("Changes to Outputs:").end_line().outputs(&entries);
        if self.plan.changes.is_empty() {
            self.page
                .end_line()
                .put("Applying this plan saves these outputs, and changes no object.")
                .end_line();
        }
    }
}
