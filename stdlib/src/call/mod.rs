//! The one path that every call takes.
//!
//! It counts and converts the arguments, refuses nulls, answers with an unknown of the right type
//! if an argument is unknown, and puts the arguments' marks on the result. A parameter opts out by
//! its type (see `parameter`).

mod fault;
mod parameter;
mod signature;
mod size;

use esker_value::function::{self, CallError, FileUse, Function, Functions, Host, Reuse};
use esker_value::{Marks, Refinement, Type, Value, convert};

pub use fault::{Fault, Result};
pub use parameter::{
    AnyList, AnySet, AnyText, Bools, Known, Loose, Nullable, Pending, Raw, Rest, Shallow,
    StringLists, Strings,
};
use parameter::{Arguments, Lift, Rules};
use signature::Body;
pub use size::{Buffer, check_length, check_text_size, check_weight};

/// Gives a result's type from converted arguments, some of which are unknown.
type Typing = fn(&[Value]) -> Result<Type>;
type Run = dyn Fn(&mut Arguments, &dyn Host) -> Result + Send + Sync;

#[derive(Default)]
pub struct Library(Vec<Declaration>);

impl Library {
    pub fn add<Signature, B: Body<Signature>>(
        &mut self,
        name: &'static str,
        parameters: &'static [&'static str],
        body: B,
    ) -> &mut Declaration {
        self.0.push_mut(Declaration {
            name,
            parameters,
            rules: B::rules,
            typing: |_| Ok(B::result_type()),
            result_type: B::result_type,
            not_null: true,
            file_use: None,
            reuse: Reuse::Worthwhile,
            run: Box::new(move |arguments, host| body.run(arguments, host)),
        })
    }

    pub fn into_functions(self) -> Functions {
        let mut functions = Functions::default();
        for declaration in self.0 {
            functions.insert(declaration.name, Box::new(declaration));
        }
        functions
    }
}

pub struct Declaration {
    name: &'static str,
    parameters: &'static [&'static str],
    rules: fn() -> Vec<Rules>,
    typing: Typing,
    /// As far as it does not depend on the arguments.
    result_type: fn() -> Type,
    not_null: bool,
    file_use: Option<FileUse>,
    reuse: Reuse,
    run: Box<Run>,
}

impl Declaration {
    /// Says what type an unknown result has, where the Rust signature does not.
    pub fn typed(&mut self, typing: Typing) -> &mut Self {
        self.typing = typing;
        self
    }

    /// Makes no promise that an unknown result is not null. OpenTofu makes none for a few functions
    /// that never give null either; a promise would change what a plan knows.
    pub fn maybe_null(&mut self) -> &mut Self {
        self.not_null = false;
        self
    }

    pub fn reads_files(&mut self, file_use: FileUse) -> &mut Self {
        self.file_use = Some(file_use);
        self
    }

    /// For a function that takes the same short time however large its arguments are.
    pub fn quick(&mut self) -> &mut Self {
        self.reuse = Reuse::Pointless;
        self
    }

    /// For a function that gives another result each time.
    pub fn volatile(&mut self) -> &mut Self {
        self.reuse = Reuse::Never;
        self
    }

    fn evaluate(&self, mut arguments: Vec<Value>, host: &dyn Host) -> Result {
        let parameters = (self.rules)();
        self.check_count(&parameters, arguments.len())?;
        let (mut deep, mut outer) = (Marks::empty(), Marks::empty());
        let (mut waits, mut is_untyped) = (false, false);
        for (at, argument) in arguments.iter_mut().enumerate() {
            let parameter = at.min(parameters.len() - 1);
            let rules = &parameters[parameter];
            // OpenTofu looks for no null past an argument of undecided type.
            if argument.is_null() && !rules.takes_null && !is_untyped {
                return Err(Fault::new(format!(
                    "`{}` must not be null",
                    self.parameters[parameter]
                ))
                .at(at));
            }
            match rules.lift {
                Lift::Deep => deep |= argument.deep_marks(),
                Lift::Outer if !argument.is_null() => outer |= argument.marks(),
                _ => {}
            }
            *argument = convert(argument, rules.ty).map_err(|error| Fault::from(error).at(at))?;
            is_untyped |= argument.ty().is_dynamic() && !rules.takes_untyped;
            waits |= rules.waits_for(argument);
        }
        // Outer marks are left off a result that waits, as OpenTofu's plans show it.
        if is_untyped {
            return Ok(Value::UNKNOWN.with_marks(deep));
        }
        if waits {
            return Ok(self.refine(Value::unknown((self.typing)(&arguments)?)).with_marks(deep));
        }
        let mut result = (self.run)(&mut arguments.into_iter().enumerate(), host)?;
        result.check_limits().map_err(Fault::limit)?;
        if parameters.iter().all(|rules| rules.lift == Lift::Deep) {
            deep |= result.deep_marks();
            result = result.unmarked_deep();
        }
        Ok(self.refine(result).with_marks(deep | outer))
    }

    fn check_count(&self, parameters: &[Rules], given: usize) -> Result<()> {
        let least: usize = parameters.iter().map(|rules| rules.least).sum();
        let most = parameters.iter().fold(0_usize, |sum, rules| sum.saturating_add(rules.most));
        let (problem, culprit) = match given {
            _ if given < least => ("too few", None),
            _ if given > most => ("too many", Some(most)),
            _ => return Ok(()),
        };
        let (name, parameters) = (self.name, self.parameters.join(", "));
        let more = if most == usize::MAX { "..." } else { "" };
        let fault = Fault::new(format!("{problem} arguments for `{name}({parameters}{more})`"));
        Err(culprit.into_iter().fold(fault, Fault::at))
    }

    fn refine(&self, result: Value) -> Value {
        if !self.not_null || !result.is_unknown() {
            return result;
        }
        let refinement = Refinement { not_null: true, ..result.refinement() };
        Value::refined(result.ty(), refinement).with_marks(result.marks())
    }
}

impl Function for Declaration {
    fn call(&self, arguments: Vec<Value>, host: &dyn Host) -> Result<Value, CallError> {
        let is_confidential = arguments.iter().any(|argument| !argument.deep_marks().is_empty());
        self.evaluate(arguments, host).map_err(|fault| fault.into_error(is_confidential))
    }

    fn signature(&self) -> Option<function::Signature> {
        let (mut parameters, mut variadic_parameter) = (Vec::new(), None);
        for (name, rules) in self.parameters.iter().zip((self.rules)()) {
            let parameter =
                function::Parameter { name, is_nullable: rules.takes_null, r#type: rules.ty };
            match (rules.least, rules.most) {
                (1, 1) => parameters.push(parameter),
                _ => variadic_parameter = Some(parameter),
            }
        }
        Some(function::Signature {
            return_type: (self.result_type)(),
            parameters,
            variadic_parameter,
        })
    }

    fn reuse(&self) -> Reuse {
        self.reuse
    }

    fn file_use(&self) -> Option<FileUse> {
        self.file_use
    }
}
