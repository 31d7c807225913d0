//! The blocks of a test file.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{Address, Diagnostic, Diagnostics, Environment, Region, Text};

use super::{Checkable, Expectation, Mock, TestFile, TestRun, fakes};
use crate::config::arguments::{Arguments, as_named, labels, written_list};
use crate::config::module::declare;
use crate::config::refactoring::region;
use crate::config::{ModuleCall, ProviderBlock, Repetition, calls, lifecycle, settings, variable};
use crate::{Block, Expr, Target};

/// In a file that only OpenTofu reads, a plan knows the mocked values, as it does there.
pub(super) fn file(
    whole: Block,
    is_for_plan: bool,
    environment: &Environment,
    errors: &mut Diagnostics,
) -> TestFile {
    let name = whole.span.source().name().into();
    let mut arguments = Arguments::new(whole, errors);
    let (mut providers, mut declared) = (BTreeMap::new(), BTreeMap::new());
    for block in [arguments.blocks("provider"), arguments.blocks("mock_provider")].concat() {
        let added = provider(block, is_for_plan, environment, arguments.errors)
            .map(Arc::new)
            .and_then(|it| {
                declare(&mut providers, "provider configuration", it.name.clone(), it, |it| it.span)
            });
        arguments.errors.keep(added);
    }
    for block in arguments.blocks("variable") {
        let added = variable::decode(block, &Default::default(), arguments.errors)
            .map(Arc::new)
            .and_then(|it| declare(&mut declared, "variable", it.name.clone(), it, |it| it.span));
        arguments.errors.keep(added);
    }
    if let Some(mut settings) = arguments.single("test") {
        settings.allow_parallel();
        settings.finish();
    }
    let runs = arguments.blocks("run").into_iter().filter_map(|block| {
        let decoded = run(block, is_for_plan, arguments.errors);
        arguments.errors.keep(decoded)
    });
    let runs = runs.collect();
    let (variables, overrides) =
        (arguments.variables(), fakes::overrides(&mut arguments, true, is_for_plan));
    arguments.finish();
    TestFile { name, runs, declared, variables, providers, overrides }
}

fn provider(
    mut block: Block,
    is_for_plan: bool,
    environment: &Environment,
    errors: &mut Diagnostics,
) -> Result<ProviderBlock, Diagnostic> {
    if block.type_name == "provider" {
        return settings::provider_block(block, errors);
    }
    let mut inside = Block { body: std::mem::take(&mut block.body), ..block.clone() };
    let own =
        inside.body.attributes.extract_if(.., |it| it.name == "alias" || it.name == "for_each");
    block.body.attributes.extend(own);
    let mock = Some(Arc::new(Mock::decode(inside, is_for_plan, environment, errors)));
    // One mock serves every key.
    Ok(ProviderBlock {
        mock,
        repetition: Repetition::Single,
        ..settings::provider_block(block, errors)?
    })
}

fn run(block: Block, is_for_plan: bool, errors: &mut Diagnostics) -> Result<TestRun, Diagnostic> {
    let [name] = labels(&block, ["NAME"])?;
    let mut arguments = Arguments::new(block, errors);
    let assertions = arguments.plain_blocks("assert").into_iter();
    let providers = arguments.take("providers");
    let mut run = TestRun {
        assertions: assertions.map(|it| lifecycle::condition(it, arguments.errors)).collect(),
        providers: providers
            .map(|expr| calls::passed_providers(&expr, arguments.errors))
            .unwrap_or_default(),
        only_plans: arguments.choice("command", "apply", "plan"),
        only_refreshes: false,
        refreshes: true,
        replace: Vec::new(),
        targets: Vec::new(),
        helper: arguments.single("module").map(|inner| helper(name.clone(), inner)),
        expected_failures: arguments.list("expect_failures", expectation),
        variables: arguments.variables(),
        overrides: fakes::overrides(&mut arguments, true, is_for_plan),
        state_key: arguments.text("state_key").map(|(key, _)| key),
        name,
    };
    arguments.allow_parallel();
    if let Some(mut options) = arguments.single("plan_options") {
        run.only_refreshes = options.choice("mode", "normal", "refresh-only");
        run.refreshes = options.flag("refresh").unwrap_or(true);
        run.replace = options.list("replace", |expr| instance(expr, "replace"));
        run.targets = options.list("target", |expr| region(expr, "target"));
        if run.only_refreshes && !run.refreshes {
            let error = Diagnostic::error("`refresh-only` cannot be used with `refresh = false`");
            options.report(error, options.span);
        }
        options.finish();
    }
    arguments.finish();
    Ok(run)
}

fn helper(name: Text, mut arguments: Arguments<'_>) -> ModuleCall {
    let (source, version, span) =
        (arguments.required("source"), arguments.take("version"), arguments.span);
    arguments.finish();
    let (depends_on, arguments, providers) = Default::default();
    let repetition = Repetition::Single;
    ModuleCall {
        name,
        source,
        version,
        repetition,
        depends_on,
        arguments,
        providers,
        ignores_deprecations: false,
        span,
    }
}

fn instance(expr: &Expr, name: &str) -> Result<Address, Diagnostic> {
    match region(expr, name)? {
        Region { module, resource: Some((resource, key)) } => Ok(Address { module, resource, key }),
        _ => {
            Err(Diagnostic::error(format!("`{name}` cannot refer to a whole module")).at(expr.span))
        }
    }
}

fn expectation(expr: &Expr) -> Result<Expectation, Diagnostic> {
    let split = as_named(expr).and_then(|named| {
        let split = named.split(expr.span).ok()?;
        Some((split.target, split.rest.is_empty()))
    });
    let subject = match split {
        Some((Target::Variable(name), true)) => Checkable::Variable(name),
        Some((Target::Resource(id), true)) if id.type_name == "output" => {
            Checkable::Output(id.name)
        }
        Some((Target::Resource(id), true)) if id.type_name == "check" => Checkable::Check(id.name),
        Some((Target::Resource(_), _)) => Checkable::Resource(instance(expr, "expect_failures")?),
        _ => {
            return Err(Diagnostic::error("This object has no conditions that could fail")
                .help("name a variable, an output, a check, a resource or a data source")
                .at(expr.span));
        }
    };
    Ok(Expectation { subject, span: expr.span })
}

impl Arguments<'_> {
    fn list<T>(&mut self, name: &'static str, read: fn(&Expr) -> Result<T, Diagnostic>) -> Vec<T> {
        let Some(expr) = self.take(name) else { return Vec::new() };
        let items = self.errors.keep(written_list(&expr, name)).unwrap_or_default();
        items.iter().filter_map(|item| self.errors.keep(read(item))).collect()
    }

    fn variables(&mut self) -> BTreeMap<Text, Expr> {
        let Some(mut inner) = self.single("variables") else { return BTreeMap::new() };
        let body = inner.rest();
        for block in body.blocks {
            let help = format!("write `{} = {{ … }}`", block.type_name);
            inner.report(
                Diagnostic::error("`variables` cannot contain nested blocks").help(help),
                block.span,
            );
        }
        body.attributes.into_iter().map(|it| (it.name, it.value)).collect()
    }

    /// `parallel` lets runs overlap, and running them in turn gives the same results.
    fn allow_parallel(&mut self) {
        self.flag("parallel");
    }
}
