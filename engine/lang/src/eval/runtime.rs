//! What all evaluations of one run share, and what functions may ask of them.

use std::cell::Cell;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::SystemTime;

use esker_value::function::{CallError, Functions, Host, Phase};
use esker_value::{Diagnostic, Environment, Fields, Secrets, Source, Span, Text, Value};
use foldhash::HashMap;

use super::memo::{Key, Memo, Operation, Site, is_heavy};
use super::reuse::Purity;
use super::{Evaluator, Outside, Revision, Scope};
use crate::Variable;
use crate::syntax::{Expr, parse_template};
use crate::walk::FreeNames;

/// Levels of templates that render templates.
const TEMPLATE_DEPTH: usize = 128;
/// Levels of expressions around a template that is rendered, since they all share one stack.
const ENCLOSING_DEPTH: usize = 8_000;
/// What rendering a template counts towards the limit on steps.
const TEMPLATE_STEPS: u64 = 1_000;

pub struct Runtime {
    pub functions: Arc<Functions>,
    pub environment: Environment,
    pub phase: Phase,
    pub plan_time: SystemTime,
    /// Whether a loop over an unknown collection is tried once, on an unknown of its element type.
    pub tries_unknown_loops: bool,
    /// Set in an offline plan, whose unknowns have symbols.
    pub revision: Option<Revision>,
    /// If set, it gets what each call of a file function found: its result, or a template's hash.
    pub files_read: Option<Mutex<Vec<Value>>>,
    /// Each secret string and number that a part of an expression has given.
    secrets: Mutex<Secrets>,
    pub(super) memo: Memo,
    /// A source is never freed, so each text becomes one only once.
    templates: RwLock<HashMap<TemplateKey<'static>, Arc<Result<Template, Diagnostic>>>>,
}

/// The name, the text, and whether that is secret.
type TemplateKey<'a> = (&'a str, &'a str, bool);

struct Template {
    expr: Expr,
    /// The variables that it needs.
    needs: Vec<(Text, Span)>,
}

impl Runtime {
    pub fn new(
        functions: Arc<Functions>,
        environment: Environment,
        phase: Phase,
        plan_time: SystemTime,
    ) -> Self {
        Self {
            functions,
            environment,
            phase,
            plan_time,
            tries_unknown_loops: false,
            revision: None,
            files_read: None,
            secrets: Mutex::default(),
            memo: Memo::default(),
            templates: RwLock::default(),
        }
    }

    pub fn secrets(&self) -> Secrets {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Gives a variable its value, as [`Variable::finish`] does. Many instances of a module may be
    /// given one large value, which is then converted once and shared.
    pub fn assign(&self, variable: &Variable, given: Value, at: Span) -> Result<Value, Diagnostic> {
        if !is_heavy([&given]) {
            return variable.finish(Some(given), at);
        }
        let key = Key::new(Operation::Variable(Site::of(variable, variable.span)), [given.clone()]);
        self.memo.compute(key, || variable.finish(Some(given), at))
    }

    pub(super) fn note_secret(&self, value: &Value) {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner).add(value);
    }

    fn template(&self, key: TemplateKey<'_>) -> Arc<Result<Template, Diagnostic>> {
        let templates = self.templates.read().unwrap_or_else(PoisonError::into_inner);
        let known: &HashMap<TemplateKey<'_>, _> = &templates;
        if let Some(template) = known.get(&key) {
            return Arc::clone(template);
        }
        drop(templates);
        let (name, text, secret) = key;
        let source =
            if secret { Source::confidential(name, text) } else { Source::new(name, text) };
        let template = Arc::new(parse_template(source).map(Template::new));
        let mut templates = self.templates.write().unwrap_or_else(PoisonError::into_inner);
        templates.insert((source.name(), source.text(), secret), Arc::clone(&template));
        template
    }
}

impl Template {
    fn new(expr: Expr) -> Self {
        let mut needs = Vec::new();
        FreeNames::new(&mut |named, span, _| needs.push((named.root.clone(), span))).expr(&expr);
        Self { expr, needs }
    }

    /// The error for a variable that is not given, even in a part that would not be rendered.
    fn missing(&self, variables: Fields<'_>, may_show_keys: bool) -> Option<Diagnostic> {
        let (name, span) = self.needs.iter().find(|(name, _)| variables.get(name).is_none())?;
        let error = Diagnostic::error(format!("The template needs the variable `{name}`"))
            .help("add it to the second argument, or write `$${` for plain text")
            .at(*span);
        Some(if may_show_keys { error.suggest(name, variables.keys()) } else { error })
    }
}

/// The evaluator as one call sees it.
pub(super) struct Caller<'a> {
    pub runtime: &'a Runtime,
    pub function_scope: Option<&'a dyn Scope>,
    pub steps: Cell<u64>,
    pub template_depth: usize,
    pub levels_aside: Option<u8>,
    pub depth: usize,
    pub discreet: bool,
    pub purity: Cell<Purity>,
}

impl Host for Caller<'_> {
    fn phase(&self) -> Phase {
        self.runtime.phase
    }

    fn environment(&self) -> &Environment {
        &self.runtime.environment
    }

    fn plan_time(&self) -> SystemTime {
        self.runtime.plan_time
    }

    fn render_template(
        &self,
        name: &str,
        source: &str,
        secret: bool,
        variables: Fields<'_>,
    ) -> Result<Value, CallError> {
        if self.levels_aside == Some(0) {
            return Err(CallError::new("its result is not needed"));
        }
        if self.template_depth >= TEMPLATE_DEPTH {
            let message = format!(
                "templates include each other deeper than the limit of {TEMPLATE_DEPTH} levels"
            );
            return Err(CallError::limit(message));
        }
        if self.depth > ENCLOSING_DEPTH {
            return Err(CallError::limit(format!(
                "templates that include each other exceed the limit of {ENCLOSING_DEPTH} levels of expressions"
            )));
        }
        let explain = |error: &Diagnostic| match error.span {
            Some(span) if secret => {
                format!("{span}: the reason is hidden, because it could reveal a sensitive value")
            }
            _ => error.to_string(),
        };
        let template = self.runtime.template((name, source, secret));
        let template =
            template.as_ref().as_ref().map_err(|error| CallError::new(explain(error)))?;
        if let Some(error) = template.missing(variables, !self.discreet) {
            return Err(CallError::new(explain(&error)));
        }
        let mut evaluator = Evaluator::with(Some(self.runtime), Outside::Variables(variables));
        evaluator.function_scope = self.function_scope;
        evaluator.discreet = secret || self.discreet;
        evaluator.steps = self.steps.get() + TEMPLATE_STEPS;
        evaluator.template_depth = self.template_depth + 1;
        evaluator.levels_aside = self.levels_aside.map(|it| it - 1);
        evaluator.depth = self.depth;
        let value = evaluator.eval(&template.expr);
        self.steps.set(evaluator.steps);
        self.purity.set(self.purity.get().max(evaluator.purity));
        let is_fatal = evaluator.faults.is_fatal();
        evaluator.finish(value).map_err(|errors| match is_fatal {
            true => CallError::limit(&errors[0].summary),
            false => CallError::new(explain(&errors[0])),
        })
    }
}
