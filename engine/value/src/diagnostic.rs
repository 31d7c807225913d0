//! Errors and warnings: what is wrong, where, and what to do.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::{Path, Span, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// Names a kind of error that some code has to recognise. Users never see it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// An object lacks an attribute.
    NoSuchAttribute,
    /// The text ends inside a bracket, a heredoc or a comment, which more lines could close.
    Unfinished,
    /// A provider asks to plan the object after other changes have been applied.
    Deferred,
    /// In an offline review, a provider has tried to reach its service, or has crashed for want of it.
    NeedsService,
    /// In an offline review, a provider that has no settings refuses. That may be why.
    Unconfigured,
    /// A policy denies the plan.
    Denied,
}

/// An error or a warning. Any `std::error::Error` converts into one, so `?` works.
#[derive(Clone, PartialEq)]
pub struct Diagnostic(Box<Report>);

/// The parts of a [`Diagnostic`]. None of them may hold a secret value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    pub severity: Severity,
    #[doc(hidden)]
    pub code: Option<Code>,
    /// One line, which follows `Error: `.
    pub summary: String,
    pub detail: Option<String>,
    /// What to do about it.
    pub help: Option<String>,
    pub span: Option<Span>,
    /// The span's lines hold a secret, so they are named and not quoted.
    pub hides_source: bool,
    /// Its words come from a provider or a command, which may repeat any secret that it was given.
    pub is_relayed: bool,
    /// A few words shown under the span.
    pub label: Option<String>,
    /// Other places that take part, each with a label.
    pub related: Vec<(Span, String)>,
    /// The resource or module instance that it is about.
    pub address: Option<String>,
    /// The attribute that a provider means. The engine turns it into a span.
    pub path: Option<Path>,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>) -> Self {
        Self::new(Severity::Error, summary.into())
    }

    pub fn warning(summary: impl Into<String>) -> Self {
        Self::new(Severity::Warning, summary.into())
    }

    fn new(severity: Severity, summary: String) -> Self {
        Self(Box::new(Report {
            severity,
            code: None,
            summary,
            detail: None,
            help: None,
            span: None,
            hides_source: false,
            is_relayed: false,
            label: None,
            related: Vec::new(),
            address: None,
            path: None,
        }))
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    #[doc(hidden)]
    pub fn code(mut self, code: Code) -> Self {
        self.0.code = Some(code);
        self
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds "did you mean" as the help, if one of `known` is close to `name`.
    pub fn suggest(self, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        match did_you_mean(name, known) {
            Some(hint) => self.help(hint),
            None => self,
        }
    }

    /// The same for an error that each instance may have. Of many names, it looks only at those that
    /// sort next to `name`.
    #[doc(hidden)]
    pub fn suggest_nearby(self, name: &str, sorted: &[Text]) -> Self {
        const WINDOW: usize = 100;
        let place = sorted.partition_point(|other| other.as_str() < name);
        let start = place.saturating_sub(WINDOW / 2).min(sorted.len().saturating_sub(WINDOW));
        self.suggest(name, sorted[start..].iter().take(WINDOW))
    }

    pub fn at(mut self, span: Span) -> Self {
        self.0.span = Some(span);
        self
    }

    /// Sets the span unless there is one already.
    pub fn or_at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.0.label = Some(label.into());
        self
    }

    pub fn also(mut self, span: Span, label: impl Into<String>) -> Self {
        self.0.related.push((span, label.into()));
        self
    }

    /// Names the instance that this is about, unless one is named already.
    pub fn about(mut self, address: impl fmt::Display) -> Self {
        self.0.address.get_or_insert_with(|| address.to_string());
        self
    }

    /// Points at an attribute of the resource, so that the error shows its line.
    pub fn on(mut self, path: impl Into<Path>) -> Self {
        self.0.path = Some(path.into());
        self
    }
}

impl Deref for Diagnostic {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Report {
        &mut self.0
    }
}

impl<E: std::error::Error> From<E> for Diagnostic {
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        let causes: Vec<String> = causes.map(ToString::to_string).collect();
        let mut diagnostic = Self::error(error.to_string());
        diagnostic.0.detail = (!causes.is_empty()).then(|| causes.join(": "));
        diagnostic
    }
}

/// One line, for logs and tests. The command line has its own, fuller form.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = self.span {
            write!(f, "{span}: ")?;
        }
        f.write_str(&self.summary)?;
        [&self.detail, &self.help].into_iter().flatten().try_for_each(|more| write!(f, "; {more}"))
    }
}

/// What a failed test shows.
impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Errors and warnings, collected so that one run reports all that it can find.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn new() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn into_warnings(self) -> Self {
        self.map(|mut problem| {
            problem.severity = Severity::Warning;
            problem
        })
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    /// Keeps the errors of a result, and gives its value if it has one.
    pub fn keep<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|errors| self.0.extend(errors.into())).ok()
    }

    /// `Ok` unless there is an error. Warnings alone are dropped, so use it where none can arise.
    pub fn or_ok<T>(self, value: T) -> Result<T, Self> {
        if self.has_errors() { Err(self) } else { Ok(value) }
    }

    pub fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        self.into_iter().map(change).collect()
    }
}

impl Deref for Diagnostics {
    type Target = Vec<Diagnostic>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Diagnostics {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl<E: std::error::Error> From<E> for Diagnostics {
    fn from(error: E) -> Self {
        Diagnostic::from(error).into()
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(diagnostics.into_iter().collect())
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|diagnostic| writeln!(f, "{diagnostic}"))
    }
}

/// "did you mean `x`?", if one of `known` is a slip of the hand away from `name`.
pub fn did_you_mean(
    name: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Option<String> {
    // Bounds the work when a configuration has thousands of names and of mistakes.
    const LONGEST: usize = 200;
    const CANDIDATES: usize = 2_000;
    let tolerance = (name.len() / 3).clamp(1, 3);
    let lowercase = name.to_lowercase();
    known
        .into_iter()
        .take(CANDIDATES)
        .filter(|other| {
            name.len() <= LONGEST && other.as_ref().len().abs_diff(name.len()) <= tolerance
        })
        .map(|other| (strsim::osa_distance(&lowercase, &other.as_ref().to_lowercase()), other))
        .filter(|(distance, other)| *distance <= tolerance && other.as_ref() != name)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, other)| format!("did you mean `{}`?", other.as_ref().escape_debug()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        assert_eq!(did_you_mean("inptu", ["id", "input"]).unwrap(), "did you mean `input`?");
        assert_eq!(did_you_mean("colour", ["id", "input"]), None);
    }
}
