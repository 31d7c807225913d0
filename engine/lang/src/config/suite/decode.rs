//! The blocks of a test file.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{
    Address, Diagnostic, Diagnostics, InstanceKey, Mode, Region, ResourceId, Source, Text, Value,
};

use super::{Checkable, Expectation, Mock, Override, TestFile, TestRun, Values};
use crate::config::arguments::{Arguments, as_named, labels, written_list};
use crate::config::module::declare;
use crate::config::refactoring::region;
use crate::config::{ModuleCall, ProviderBlock, Repetition, calls, lifecycle, settings};
use crate::eval::evaluate_constant;
use crate::{Block, Body, Expr, Target};

pub(super) fn file(source: &'static Source, body: Body, errors: &mut Diagnostics) -> TestFile {
    let whole =
        Block { type_name: "test".into(), labels: Vec::new(), body, span: source.span(0..0) };
    let mut arguments = Arguments::new(whole, errors);
    let (mut providers, mut names, mut runs) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for block in [arguments.blocks("provider"), arguments.blocks("mock_provider")].concat() {
        let declared = provider(block, arguments.errors).map(Arc::new).and_then(|it| {
            declare(&mut providers, "provider configuration", it.name.clone(), it, |it| it.span)
        });
        arguments.errors.keep(declared);
    }
    for block in arguments.blocks("run") {
        let span = block.span;
        let declared = run(block, arguments.errors).and_then(|it| {
            declare(&mut names, "run", it.name.clone(), span, |span| *span).map(|()| it)
        });
        runs.extend(arguments.errors.keep(declared));
    }
    let (variables, overrides) = (arguments.variables(), arguments.overrides(true));
    arguments.finish();
    TestFile { name: source.name().into(), runs, variables, providers, overrides }
}

fn provider(mut block: Block, errors: &mut Diagnostics) -> Result<ProviderBlock, Diagnostic> {
    if block.type_name == "provider" {
        return settings::provider_block(block, errors);
    }
    let mut inside = Block { body: std::mem::take(&mut block.body), ..block.clone() };
    block.body.attributes.extend(inside.body.attributes.extract_if(.., |it| it.name == "alias"));
    let mut arguments = Arguments::new(inside, errors);
    let mut mock = Mock { overrides: arguments.overrides(false), ..Mock::default() };
    for (type_name, mode) in [("mock_resource", Mode::Managed), ("mock_data", Mode::Data)] {
        for inner in arguments.blocks(type_name) {
            let [type_name] = labels(&inner, ["TYPE"])?;
            let mut inner = Arguments::new(inner, arguments.errors);
            let (id, values) =
                (ResourceId { mode, type_name, name: Text::default() }, inner.values("defaults"));
            inner.finish();
            declare(&mut mock.defaults, "mock", id, values, |it| it.span)?;
        }
    }
    arguments.finish();
    Ok(ProviderBlock { mock: Some(Arc::new(mock)), ..settings::provider_block(block, errors)? })
}

fn run(block: Block, errors: &mut Diagnostics) -> Result<TestRun, Diagnostic> {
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
        overrides: arguments.overrides(true),
        name,
    };
    if let Some(mut options) = arguments.single("plan_options") {
        run.only_refreshes = options.choice("mode", "normal", "refresh-only");
        run.refreshes = options.flag("refresh").unwrap_or(true);
        run.replace = options.list("replace", |expr| instance(expr, "replace"));
        run.targets = options.list("target", |expr| region(expr, "target"));
        if run.only_refreshes && !run.refreshes {
            let error = Diagnostic::error("`refresh-only` cannot go with `refresh = false`");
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
    ModuleCall { name, source, version, repetition, depends_on, arguments, providers, span }
}

fn instance(expr: &Expr, name: &str) -> Result<Address, Diagnostic> {
    match region(expr, name)? {
        Region { module, resource: Some((resource, key)) } => Ok(Address { module, resource, key }),
        _ => Err(Diagnostic::error(format!("`{name}` takes no whole module")).at(expr.span)),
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
            return Err(Diagnostic::error("This has no conditions that could fail")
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
            inner.report(Diagnostic::error("`variables` holds no blocks").help(help), block.span);
        }
        body.attributes.into_iter().map(|it| (it.name, it.value)).collect()
    }

    fn values(&mut self, name: &'static str) -> Values {
        let expr = self.take(name);
        let object = expr.as_ref().and_then(|expr| {
            let wrong = Diagnostic::error(format!("`{name}` takes an object")).at(expr.span);
            let value = evaluate_constant(expr);
            self.errors.keep(value.and_then(|it| it.as_fields().map(|_| it.clone()).ok_or(wrong)))
        });
        Values {
            object: object.unwrap_or_else(|| Value::object(Vec::<(Text, Value)>::new())),
            span: expr.map_or(self.span, |expr| expr.span),
        }
    }

    fn overrides(&mut self, takes_modules: bool) -> Vec<Override> {
        let kinds = [
            ("override_resource", Some(Mode::Managed), "values", "a resource"),
            ("override_data", Some(Mode::Data), "values", "a data source"),
            ("override_module", None, "outputs", "a module"),
        ];
        let mut all = BTreeMap::new();
        for (type_name, mode, argument, noun) in kinds {
            let is_allowed = mode.is_some() || takes_modules;
            for block in is_allowed.then(|| self.plain_blocks(type_name)).into_iter().flatten() {
                let mut inner = Arguments::new(block, self.errors);
                let (expr, values) = (inner.required("target"), inner.values(argument));
                inner.finish();
                let declared = region(&expr, "target").and_then(|target| {
                    let has_keys =
                        target.clone().and_outwards().any(|it| *it.key() != InstanceKey::None);
                    if has_keys || target.resource.as_ref().map(|(id, _)| id.mode) != mode {
                        let summary = format!("`{type_name}` takes {noun}, with all its instances");
                        return Err(Diagnostic::error(summary).at(expr.span));
                    }
                    declare(&mut all, "override of", target, values, |it| it.span)
                });
                self.errors.keep(declared);
            }
        }
        all.into_iter().map(|(target, values)| Override { target, values }).collect()
    }
}
