//! A review as one HTML page, which leaves nothing out.

use super::headings::heading;
use super::model::{Group, Kind, ListedObject, Problem, Review};
use super::policy;
use super::sentence::{Piece, Sentence, say};
use crate::diff::{Edit, FlatLine, words};
use crate::html::{self, Escaped, GraphNode};

/// A longer list of addresses is folded.
const MOST_OPEN_NAMES: usize = 12;

impl Review {
    pub fn html(&self) -> String {
        let count = |kind: &Kind| {
            [&self.counts, &self.uncertain_counts].iter().filter_map(|it| it.get(kind)).sum()
        };
        let kinds = Kind::ALL.iter().map(|kind| (kind.name(), count(kind)));
        let kinds = kinds.chain([("warning", self.warnings.len())]).filter(|(_, count)| *count > 0);
        let mut body =
            format!("<h1>{}</h1>\n{}", self.sentence(&self.title()), html::controls(kinds));
        body += &self.root_table();
        body.extend(self.policy.iter().map(|rulings| {
            format!(
                "<h2>{}</h2>\n{}",
                policy::heading(rulings),
                self.bullets(rulings.verdicts.iter().map(policy::sentence))
            )
        }));
        body += &self.problems("Errors", "error", &self.errors);
        body += &self.picture();
        let mut position = 0..;
        for groups in self.sections() {
            let entries =
                groups.iter().zip(position.by_ref()).map(|(group, at)| self.entry(group, at));
            body += &section(&heading(groups), &entries.collect::<String>());
        }
        body += &self.problems("Warnings", "warning", &self.warnings);
        body += &section("Notes", &self.bullets(self.notes.iter().cloned()));
        body += &format!("<footer>{}</footer>\n", self.sentence(&self.footer(usize::MAX)));
        html::page(self.title().to_string().replace('`', ""), &body)
    }

    fn sentence(&self, sentence: &Sentence) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Words(words) => Escaped(words).to_string(),
            Piece::Code(text) => format!("<code>{}</code>", Escaped(text)),
            Piece::Place(place) | Piece::BasePlace(place) => match self.context.link(piece) {
                Some(link) => {
                    format!("<a href=\"{}\"><code>{}</code></a>", Escaped(link), Escaped(place))
                }
                None => format!("<code>{}</code>", Escaped(place)),
            },
        };
        sentence.0.iter().map(piece).collect()
    }

    fn bullets(&self, sentences: impl Iterator<Item = Sentence>) -> String {
        let items: String =
            sentences.map(|it| format!("<li>{}</li>\n", self.sentence(&it))).collect();
        if items.is_empty() { items } else { format!("<ul>\n{items}</ul>\n") }
    }

    fn root_table(&self) -> String {
        let (changed, unchanged) = self.root_rows();
        let rows = String::from_iter(changed.iter().chain(&unchanged).map(|row| {
            let [name, summary, upstream] = row.cells(usize::MAX).map(|it| self.sentence(&it));
            format!("<tr><td>{name}</td><td>{}{summary}</td><td>{upstream}</td></tr>\n", row.sign())
        }));
        let heading = "<tr><th>Root</th><th>Changes</th><th>Depends on</th></tr>";
        if rows.is_empty() { rows } else { format!("<table>\n{heading}\n{rows}</table>\n") }
    }

    fn picture(&self) -> String {
        if self.graph.nodes.len() < 2 {
            return String::new();
        }
        let nodes = self.graph.nodes.iter().map(|node| GraphNode {
            label: &node.block,
            kind: node
                .change
                .and_then(|at| self.groups.get(at))
                .map_or("unchanged", |it| it.class.kind.name()),
            item: node.change.map(|at| format!("change-{at}")),
        });
        let caption = match self.roots {
            Some(_) => "Root modules, each before those that depend on it",
            None => "Affected resources, each before those that refer to it",
        };
        let svg = html::graph(&nodes.collect::<Vec<_>>(), &self.graph.edges);
        format!("<details open><summary>{caption}</summary>\n{svg}</details>\n")
    }

    fn entry(&self, group: &Group, position: usize) -> String {
        let (kind, count) = (group.class.kind, group.count());
        let mut body = match kind {
            Kind::Output => {
                let plan =
                    group.plan.iter().map(|it| format!("<h3><code>{}</code></h3>\n", Escaped(it)));
                plan.chain(group.variants.iter().map(|it| diff(it.diff.clone()))).collect()
            }
            _ => {
                let is_rooted = group.why.is_empty() && !group.root.is_empty();
                let root = if is_rooted {
                    self.sentence(&say(", from ").then(group.root.clone()))
                } else {
                    String::new()
                };
                let why = self.bullets(group.why.iter().map(|it| say("Because ").then(it.clone())));
                let is_each_shown = kind == Kind::Destroy && group.variants.len() > 1;
                let lines = diff(if is_each_shown { Vec::new() } else { group.common_lines() });
                let lines = if kind == Kind::Destroy && !lines.is_empty() {
                    fold("Attributes", &lines)
                } else {
                    lines
                };
                format!("<h3><b>{}</b>{root}</h3>\n{why}{lines}", self.sentence(&group.subject()))
            }
        };
        body += &self.bullets(group.remarks.iter().chain(&group.effects).cloned());
        body += &self.bullets(group.objects_at_stake(usize::MAX).into_iter());
        let names = |members: &[ListedObject]| self.bullets(members.iter().map(|it| it.name("")));
        body += &match &group.variants[..] {
            _ if count == 1 || kind == Kind::Output => String::new(),
            [only] if count <= MOST_OPEN_NAMES => names(&only.objects),
            [only] => fold(&format!("{count} addresses"), &names(&only.objects)),
            all => {
                let variants = all.iter().map(|it| names(&it.objects) + &diff(it.diff.clone()));
                fold(
                    &format!("{count} addresses, with their values"),
                    &variants.collect::<String>(),
                )
            }
        };
        item(kind.name(), &format!(" id=\"change-{position}\""), &body)
    }

    fn problems(&self, name: &str, kind: &str, all: &[Problem]) -> String {
        let entry = |problem: &Problem| {
            let lines: String =
                problem.lines().map(|it| format!("<span>{}</span>", Escaped(it))).collect();
            item(
                kind,
                "",
                &format!("<h3>{}</h3>\n<pre>{lines}</pre>\n", self.sentence(&problem.headline())),
            )
        };
        section(name, &all.iter().map(entry).collect::<String>())
    }
}

fn section(heading: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("<section>\n<h2>{heading}</h2>\n{body}</section>\n")
    }
}

fn item(kind: &str, attributes: &str, body: &str) -> String {
    format!("<article class=\"item {kind}\" data-kind=\"{kind}\"{attributes}>\n{body}</article>\n")
}

fn fold(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n{body}</details>\n")
}

fn diff(mut lines: Vec<FlatLine>) -> String {
    FlatLine::mark_forcing(&mut lines);
    let texts: Vec<_> = lines.iter().map(|line| (line.edit, line.text.as_str())).collect();
    let rows = texts.iter().zip(words::in_lines(&texts)).map(|((edit, _), runs)| {
        let class = match edit {
            Edit::Keep => "keep",
            Edit::Add => "add",
            Edit::Remove => "remove",
            Edit::Change => "change",
        };
        let run = |(text, differs): &(&str, bool)| {
            if *differs {
                format!("<mark>{}</mark>", Escaped(text))
            } else {
                Escaped(text).to_string()
            }
        };
        format!(
            "<span class=\"{class}\">{} {}</span>",
            edit.sign(),
            runs.iter().map(run).collect::<String>()
        )
    });
    if lines.is_empty() {
        String::new()
    } else {
        format!("<pre>{}</pre>\n", rows.collect::<String>())
    }
}
