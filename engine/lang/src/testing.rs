//! What the tests of this crate share.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use esker_value::function::{CallError, Function, Functions, Host, Phase};
use esker_value::{Diagnostic, Diagnostics, Environment, Marks, Source, Span, Text, Type, Value};

use crate::{
    Body, Config, Input, Loaded, Module, Runtime, Scope, Surroundings, Target, Variable, evaluate,
    gather_inputs, parse_body, parse_expression,
};

type Call = fn(Vec<Value>, &dyn Host) -> Result<Value, CallError>;

struct Plain(Call);

impl Function for Plain {
    fn call(&self, arguments: Vec<Value>, host: &dyn Host) -> Result<Value, CallError> {
        self.0(arguments, host)
    }
}

pub fn runtime() -> Runtime {
    let calls: [(&str, Call); 5] = [
        ("sensitive", |mut arguments, _| Ok(arguments.remove(0).with_marks(Marks::SENSITIVE))),
        ("tuple", |arguments, _| Ok(Value::tuple(arguments))),
        ("complain", |arguments, _| Err(CallError::argument(0, format!("got {}", arguments[0])))),
        ("overflow", |_, _| Err(CallError::limit("past the limit"))),
        ("render", |arguments, host| {
            let (text, variables) = (arguments[0].as_str().unwrap(), arguments[1].as_fields());
            host.render_template("t", text, arguments[0].marks().is_secret(), variables.unwrap())
        }),
    ];
    let mut functions = Functions::default();
    for (name, call) in calls {
        functions.insert(name, Box::new(Plain(call)));
    }
    Runtime::new(
        Arc::new(functions),
        Environment::new("/start", []),
        Phase::Plan,
        SystemTime::UNIX_EPOCH,
    )
}

/// Each variable is an unknown of the type that it is named after.
pub struct Unknowns;

impl Scope for Unknowns {
    fn resolve(&self, target: &Target, _: Span) -> Result<Value, Diagnostic> {
        Ok(Value::unknown(match target.to_string().as_str() {
            "var.bool" => Type::BOOL,
            "var.string" => Type::STRING,
            "var.list" => Type::list(Type::object([("id", Type::STRING)])),
            "var.any" => Type::DYNAMIC,
            other => return Err(Diagnostic::error(format!("no {other}"))),
        }))
    }
}

pub fn body(text: &str) -> Body {
    parse_body(Source::new("main.tf", text)).unwrap()
}

/// The value of an expression, or else its errors.
pub fn shown(text: &str) -> String {
    let expr = parse_expression(Source::new("x", text));
    match expr.and_then(|expr| evaluate(&expr, &runtime(), &Unknowns)) {
        Ok(value) => value.to_string(),
        Err(errors) => errors.to_string(),
    }
}

#[track_caller]
pub fn assert_values(cases: &[(&str, &str)]) {
    for (text, wanted) in cases {
        assert_eq!(shown(text), *wanted, "{text}");
    }
}

/// Each input must give text that holds the words beside it.
#[track_caller]
pub fn assert_mentions(run: impl Fn(&str) -> String, cases: &[(&str, &str)]) {
    for (input, wanted) in cases {
        let got = run(input);
        assert!(got.contains(wanted), "{input}\ngave: {got}\nnot: {wanted}");
    }
}

pub fn with_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}

/// A root folder, whose variable files give the only inputs.
struct Root<'a>(&'a Environment);

impl Surroundings for Root<'_> {
    fn runtime(&self) -> Runtime {
        runtime()
    }

    fn workspace(&self) -> Result<Text, Diagnostics> {
        Ok("default".into())
    }

    fn input(&self, root: &Module, variable: &Variable) -> Result<Option<Input>, Diagnostics> {
        Ok(gather_inputs(root, self.0, &[]).0.remove(&variable.name))
    }
}

pub fn load(root: &Path) -> Loaded {
    load_in(&Environment::new(root, []))
}

pub fn load_in(environment: &Environment) -> Loaded {
    crate::load(environment, &Root(environment), crate::Additions::default())
}

/// Loads a configuration that is made of these files.
pub fn loaded(files: &[(&str, &str)]) -> Loaded {
    load(folder(files).path())
}

/// The same, for one with no faults.
#[track_caller]
pub fn config(files: &[(&str, &str)]) -> Config {
    let Loaded { config, diagnostics } = loaded(files);
    assert_eq!(diagnostics.to_string(), "");
    config.unwrap()
}

/// A temporary folder with these files in it.
pub fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    root
}
