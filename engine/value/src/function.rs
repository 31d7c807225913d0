//! What the evaluator and the function library know of each other.

use std::time::SystemTime;

use foldhash::HashMap;

use serde::Serialize;

use crate::{Environment, Fields, Type, Value};

/// The part of a run in which an expression is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// No time is known.
    Validate,
    /// `plantimestamp` is known. `timestamp`, `uuid` and `bcrypt` are not.
    Plan,
    Apply,
    /// Nothing is planned, so `timestamp` is known and `plantimestamp` is not.
    Console,
}

/// What a function may ask of the evaluator that calls it.
pub trait Host {
    fn phase(&self) -> Phase;

    fn environment(&self) -> &Environment;

    /// When the plan was made.
    fn plan_time(&self) -> SystemTime;

    /// Evaluates template source that sees only `variables` and the functions. `name` stands for
    /// the source in errors. If `secret`, errors quote nothing from the source.
    fn render_template(
        &self,
        name: &str,
        source: &str,
        secret: bool,
        variables: Fields<'_>,
    ) -> Result<Value, CallError>;
}

/// Why a call failed. The message holds no secret value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallError {
    /// The position of the argument at fault, if it is one argument.
    pub argument: Option<usize>,
    pub message: String,
    /// A limit was passed. `try` and `can` do not catch that, as the answer would be wrong.
    pub is_limit: bool,
}

impl CallError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { argument: None, message: message.into(), is_limit: false }
    }

    pub fn argument(position: usize, message: impl Into<String>) -> Self {
        Self { argument: Some(position), ..Self::new(message) }
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self { is_limit: true, ..Self::new(message) }
    }
}

/// How a plan's digest learns what a function found in the files that its first argument names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileUse {
    /// The result says it.
    InResult,
    /// The result may be unknown, so the function of this name is called with the path.
    HashedBy(&'static str),
}

/// Whether the result of a call may stand for another call with the same arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    Worthwhile,
    /// It may, but a call takes the same short time however large the arguments are.
    Pointless,
    /// Each call gives another result.
    Never,
}

pub trait Function: Send + Sync {
    /// Takes the arguments as they were evaluated: any number, of any type, with their marks,
    /// and perhaps null or unknown.
    fn call(&self, arguments: Vec<Value>, host: &dyn Host) -> Result<Value, CallError>;

    /// `None` for a function that reads no file.
    fn file_use(&self) -> Option<FileUse> {
        None
    }

    fn reuse(&self) -> Reuse {
        Reuse::Worthwhile
    }

    fn signature(&self) -> Option<Signature> {
        None
    }
}

/// Functions by name. `try`, `can` and `convert` take expressions rather than values, so they are
/// part of the evaluator.
#[derive(Default)]
pub struct Functions(HashMap<&'static str, Box<dyn Function>>);

impl Functions {
    pub fn insert(&mut self, name: &'static str, function: Box<dyn Function>) {
        self.0.insert(name, function);
    }

    pub fn get(&self, name: &str) -> Option<&dyn Function> {
        self.0.get(name).map(Box::as_ref)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }
}

/// A function as `metadata functions` describes it, with the names of Terraform's JSON.
#[derive(Serialize)]
pub struct Signature {
    pub return_type: Type,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    /// It may be left out, and perhaps be repeated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variadic_parameter: Option<Parameter>,
}

#[derive(Serialize)]
pub struct Parameter {
    pub name: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_nullable: bool,
    pub r#type: Type,
}
