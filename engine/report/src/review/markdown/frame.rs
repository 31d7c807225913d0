//! All of a comment but its entries: the title, headings, problems and footer.

use std::cmp::Reverse;

use esker_plan::Rulings;
use esker_value::Address;

use super::Cut;
use super::table::root_table;
use super::text::{Pen, fold};
use crate::review::headings::heading;
use crate::review::model::{Group, Problem, Review};
use crate::review::policy;
use crate::review::sorting::buckets;

/// A section's further entries are folded.
const MOST_OPEN_ENTRIES: usize = 8;
const MOST_OPEN_DANGEROUS_ENTRIES: usize = 20;
/// A longer one, as that of many root modules, is folded.
const LONGEST_OPEN_DIGEST: usize = 80;
const MOST_TALLIES: usize = 20;
const MOST_PROBLEMS: usize = 20;
const MOST_PROBLEM_LINES: usize = 20;

impl Review {
    /// `entries` has the text of each group, and `dropped` says what they lack.
    pub(super) fn frame(
        &self,
        mut entries: &[impl AsRef<str>],
        cut: Cut,
        dropped: &[&str],
    ) -> String {
        let pen = Pen { context: Some(&self.context), clips: cut >= Cut::Context };
        let short = Pen { clips: true, ..pen };
        let mut text = format!("### {}{}\n\n", self.sign(), short.sentence(&self.title()));
        if cut < Cut::AllButCounts {
            text += &root_table(pen, self, cut);
            text.extend(self.policy.iter().map(|it| verdicts(pen, it, cut)));
            text += &problems(pen, "Errors", &self.errors, cut >= Cut::Chains);
            for groups in self.sections() {
                let (own, rest) = entries.split_at(groups.len());
                text += &section(pen, groups, own);
                entries = rest;
            }
            text += &problems(pen, "Warnings", &self.warnings, cut >= Cut::Diffs);
        }
        if cut < Cut::Names && !self.notes.is_empty() {
            text += "#### Notes\n";
            text.extend(self.notes.iter().map(|note| format!("- {}\n", pen.sentence(note))));
            text.push('\n');
        }
        if let Some(last) = dropped.last() {
            let list =
                if cut == Cut::AllButCounts { (*last).to_owned() } else { dropped.join("; ") };
            text += &format!(
                "To fit, this leaves out {list}. `esker review -format=html` shows everything.\n\n"
            );
        }
        if cut == Cut::AllButCounts
            && text.len() + short.sentence(&self.footer(LONGEST_OPEN_DIGEST)).len()
                >= Self::SMALLEST_LIMIT
        {
            return format!("### {}{}\n", self.sign(), short.sentence(&self.summary()));
        }
        let digest = self
            .context
            .digest
            .iter()
            .filter(|it| it.len() > LONGEST_OPEN_DIGEST && cut < Cut::AllButCounts);
        let digest = digest.map(|it| {
            format!("\n{}\n", fold("Digest", &Pen { clips: false, ..pen }.code(it)).trim_end())
        });
        text + &short.sentence(&self.footer(LONGEST_OPEN_DIGEST))
            + "\n"
            + &digest.collect::<String>()
    }
}

fn section(pen: Pen<'_>, groups: &[Group], entries: &[impl AsRef<str>]) -> String {
    let is_dangerous = groups[0].class.kind.is_dangerous();
    let shown: Vec<&str> = entries.iter().map(AsRef::as_ref).filter(|it| !it.is_empty()).collect();
    let most = if is_dangerous { MOST_OPEN_DANGEROUS_ENTRIES } else { MOST_OPEN_ENTRIES };
    let (open, folded) = shown.split_at(if shown.len() > most + 1 { most } else { shown.len() });
    let mut text = format!("#### {}\n{}", heading(groups), joined(open));
    if !folded.is_empty() {
        text += &fold(&format!("{} more", folded.len()), &joined(folded));
    }
    let unnamed = groups
        .iter()
        .zip(entries)
        .filter(|(_, entry)| entry.as_ref().is_empty())
        .map(|(group, _)| group);
    match unnamed.clone().map(Group::count).sum::<usize>() {
        0 => text,
        _ if is_dangerous => text + &tallies(pen, unnamed),
        _ if shown.is_empty() => text,
        count => text + &format!("And {count} more.\n\n"),
    }
}

/// Entries that are one line of a list need a blank line before whatever else follows.
fn joined(entries: &[&str]) -> String {
    let mut text = String::new();
    for entry in entries {
        text.extend(
            (!text.is_empty() && !text.ends_with("\n\n") && !entry.starts_with('-'))
                .then_some('\n'),
        );
        text += entry;
    }
    if text.ends_with("\n\n") { text } else { text + "\n" }
}

/// Counts by module and type.
fn tallies<'a>(pen: Pen<'_>, groups: impl Iterator<Item = &'a Group>) -> String {
    let kinds = groups.flat_map(|group| {
        let name = |text: &str| {
            let address = text.parse::<Address>().ok()?;
            let module = address.module.path().to_string();
            Some(format!(
                "{module}{}{}",
                if module.is_empty() { "" } else { "." },
                address.resource.type_name
            ))
        };
        match name(&group.label) {
            Some(name) => vec![(name, group.count())],
            None => group.members().map(|it| (name(&it.address).unwrap_or_default(), 1)).collect(),
        }
    });
    let sum =
        |same: Vec<(String, usize)>| (same.iter().map(|it| it.1).sum::<usize>(), same[0].0.clone());
    let mut tallies: Vec<_> = buckets(kinds, |it| it.0.clone()).into_iter().map(sum).collect();
    tallies.sort_by_key(|(count, _)| Reverse(*count));
    let rest: usize = tallies.iter().skip(MOST_TALLIES).map(|(count, _)| count).sum();
    let named = tallies
        .iter()
        .take(MOST_TALLIES)
        .map(|(count, name)| format!("- {count} × {}\n", pen.code(name)));
    let rest = (rest > 0).then(|| format!("- {rest} others\n"));
    format!("Not named here:\n{}\n", named.chain(rest).collect::<String>())
}

fn verdicts(pen: Pen<'_>, rulings: &Rulings, cut: Cut) -> String {
    let most = if cut >= Cut::Chains {
        MOST_PROBLEMS / 4
    } else if cut >= Cut::Diffs {
        MOST_PROBLEMS
    } else {
        usize::MAX
    };
    let (shown, rest) = rulings.verdicts.split_at(rulings.verdicts.len().min(most));
    let mut text = format!("#### {}\n", policy::heading(rulings));
    text.extend(shown.iter().map(|it| format!("- {}\n", pen.sentence(&policy::sentence(it)))));
    text.extend((!rest.is_empty()).then(|| format!("- And {} more.\n", rest.len())));
    text + "\n"
}

fn problems(pen: Pen<'_>, name: &str, all: &[Problem], is_brief: bool) -> String {
    if all.is_empty() {
        return String::new();
    }
    let most = if is_brief { MOST_PROBLEMS / 4 } else { MOST_PROBLEMS };
    let mut text = format!("#### {name}: {}\n", all.len());
    for problem in all.iter().take(most) {
        text += &format!("- {}\n", pen.sentence(&problem.headline()));
        let lines = problem.lines().take(if is_brief { 0 } else { MOST_PROBLEM_LINES });
        text += &pen.block("text", lines.map(|line| (' ', line)));
    }
    text.extend((all.len() > most).then(|| format!("- And {} more.\n", all.len() - most)));
    text + "\n"
}
