//! One group of changes, in more or less detail.

use super::Cut;
use super::text::{Pen, fold};
use crate::diff::{Edit, FlatLine};
use crate::review::model::{Context, Group, Kind, ListedObject};
use crate::review::sentence::{Sentence, say};

/// Longer lists and diffs are folded.
const MOST_OPEN_NAMES: usize = 4;
const MOST_OPEN_DANGEROUS_NAMES: usize = 12;
const MOST_OPEN_LINES: usize = 16;
/// Once anything is cut.
const MOST_LINES: usize = 80;

pub(super) struct Entry<'a> {
    pub group: &'a Group,
    pub cut: Cut,
    pen: Pen<'a>,
}

impl<'a> Entry<'a> {
    pub fn new(context: &'a Context, group: &'a Group, cut: Cut) -> Self {
        let pen =
            Pen { context: (cut < Cut::Chains).then_some(context), clips: cut >= Cut::Context };
        Self { group, cut, pen }
    }

    fn is_dangerous(&self) -> bool {
        self.group.is_dangerous()
    }

    /// Empty if the group is only counted. `room` is how many names a list that is cut may keep.
    pub fn text(&self, room: usize) -> String {
        let (Self { group, cut, pen }, is_dangerous) = (self, self.is_dangerous());
        if *cut >= if is_dangerous { Cut::DangerousNames } else { Cut::Names } {
            return String::new();
        } else if group.class.kind == Kind::Output && *cut < Cut::Diffs {
            let plan = group.plan.iter().map(|it| format!("In {}:\n", pen.code(it)));
            let lines = group.variants.iter().flat_map(|it| it.diff.iter().cloned()).collect();
            return plan.collect::<String>() + &self.diff(lines) + "\n";
        }
        let subject = pen.sentence(&group.subject());
        let mut text =
            if *cut >= Cut::Roots { format!("- {subject}") } else { format!("**{subject}**") };
        let mut bullets = Vec::new();
        let why = if *cut < Cut::Chains || group.root.is_empty() { &group.why[..] } else { &[] };
        match why {
            _ if *cut >= Cut::Roots => {}
            [] if group.root.is_empty() => {}
            [] => text += &pen.sentence(&say(", from ").then(group.root.clone())),
            [only] => text += &pen.sentence(&say(", because ").then(only.clone())),
            _ => {
                text += ", because:";
                text.extend(why.iter().map(|it| format!("\n- {}", pen.sentence(it))));
                text.push('\n');
            }
        }
        text.push('\n');
        if *cut < Cut::Chains {
            text += &self.diff(group.common_lines());
            bullets.extend(group.remarks.iter().chain(&group.effects).cloned());
        }
        let most_at_stake =
            if *cut < Cut::Attributes { usize::MAX } else { MOST_OPEN_DANGEROUS_NAMES };
        bullets.extend(group.objects_at_stake(most_at_stake).filter(|_| *cut < Cut::Roots));
        let names = self.names(&mut bullets, room);
        text.extend(bullets.iter().map(|it| format!("- {}\n", pen.sentence(it))));
        if *cut >= Cut::Roots && names.is_empty() {
            return text;
        }
        format!("{}\n\n{names}", text.trim_end())
    }

    fn diff(&self, mut lines: Vec<FlatLine>) -> String {
        let (kind, cut) = (self.group.class.kind, self.cut);
        let is_dropped = match kind {
            // The fold of addresses has each object's own.
            Kind::Destroy | Kind::Import if self.group.variants.len() > 1 => true,
            Kind::Create | Kind::Import => cut >= Cut::Attributes,
            _ => cut >= Cut::Diffs && !self.is_dangerous(),
        };
        lines.retain(|it| {
            !is_dropped
                && (cut < Cut::Context || !it.is_context)
                && (cut < Cut::DangerousDiffs || it.forces)
        });
        FlatLine::mark_forcing(&mut lines);
        let most = if cut >= Cut::DangerousDiffs { MOST_OPEN_LINES } else { MOST_LINES };
        if cut >= Cut::Context && lines.len() > most {
            // What forces a replacement goes last.
            let mut spare = most.saturating_sub(lines.iter().filter(|it| it.forces).count());
            let total = lines.len();
            lines.retain(|it| {
                it.forces || spare.checked_sub(1).inspect(|left| spare = *left).is_some()
            });
            lines.truncate(most - 1);
            lines.push(FlatLine::new(Edit::Keep, format!("… {} more lines", total - lines.len())));
        }
        let open: Vec<FlatLine> = match kind {
            _ if lines.is_empty() => return String::new(),
            Kind::Destroy | Kind::Import => return fold("Attributes", &self.pen.diff(&lines)),
            _ if lines.len() <= MOST_OPEN_LINES => return self.pen.diff(&lines),
            Kind::Replace => {
                lines.iter().filter(|it| it.forces).take(MOST_OPEN_LINES / 2).cloned().collect()
            }
            _ => lines[..MOST_OPEN_LINES / 2].to_vec(),
        };
        self.pen.diff(&open) + &fold(&format!("All {} lines", lines.len()), &self.pen.diff(&lines))
    }

    fn list<'m>(
        &self,
        members: impl Iterator<Item = &'m ListedObject>,
        is_short: bool,
    ) -> Sentence {
        let block = if is_short { self.group.label.as_str() } else { "" };
        Sentence::default().list(members.map(|it| it.name(block)).collect(), "and", usize::MAX)
    }

    /// The fold with the objects' names, unless they are few enough for a bullet.
    fn names(&self, bullets: &mut Vec<Sentence>, room: usize) -> String {
        let (Self { group, cut, pen }, count) = (self, self.group.count());
        let most_open =
            if self.is_dangerous() { MOST_OPEN_DANGEROUS_NAMES } else { MOST_OPEN_NAMES };
        let is_open = count <= most_open && *cut < Cut::Keys;
        if count > 1 && is_open {
            bullets.insert(0, self.list(group.members(), false));
        }
        let has_values = group.variants.len() > 1 && *cut < Cut::Attributes;
        let is_cut = *cut >= if self.is_dangerous() { Cut::Keys } else { Cut::Attributes };
        let shown = if is_cut { room.min(count) } else { count };
        if has_values {
            let variant = |it: &crate::review::model::Variant| {
                let names = pen.sentence(&self.list(it.objects.iter(), false));
                let lines: Vec<_> =
                    it.diff.iter().filter(|it| !(pen.clips && it.is_context)).cloned().collect();
                format!("- {names}\n{}\n", pen.diff(&lines))
            };
            fold(
                &format!("{count} addresses, with their values"),
                &group.variants.iter().map(variant).collect::<String>(),
            )
        } else if count == 1 || is_open || shown == 0 {
            String::new()
        } else {
            let summary = if shown == count {
                format!("{count} addresses")
            } else {
                format!("{shown} of {count} addresses")
            };
            let names = self.list(group.members().take(shown), *cut >= Cut::Attributes);
            fold(&summary, &format!("- {}", pen.sentence(&names)))
        }
    }
}
