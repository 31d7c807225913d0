//! Function calls, and the three forms that look like calls: `try`, `can` and `convert`.

use std::cell::Cell;
use std::sync::PoisonError;

use esker_value::function::{CallError, FileUse, Function, Parameter, Reuse, Signature};
use esker_value::{Diagnostic, Diagnostics, Span, Type, TypeKind, Value};

use super::access::describe;
use super::memo::{Key, Operation, Site, is_heavy};
use super::reuse::Purity;
use super::runtime::Caller;
use super::{Evaluator, Runtime};
use crate::ProviderName;
use crate::constraint::{mismatch, parse_constraint};
use crate::syntax::{Call, Expr};

/// What a call counts towards the limit on steps.
const CALL_STEPS: u64 = 10;
const PROVIDER_PREFIX: &str = "provider::";

/// The forms that look like calls, for tools that list functions.
pub fn special_forms() -> [(&'static str, Signature); 3] {
    let any = |name| Parameter { name, is_nullable: true, r#type: Type::DYNAMIC };
    let form = |return_type, parameters, variadic_parameter| Signature {
        return_type,
        parameters,
        variadic_parameter,
    };
    [
        ("can", form(Type::BOOL, vec![any("expression")], None)),
        ("convert", form(Type::DYNAMIC, vec![any("value"), any("type")], None)),
        ("try", form(Type::DYNAMIC, Vec::new(), Some(any("expressions")))),
    ]
}

pub(super) fn no_provider_functions() -> Diagnostic {
    Diagnostic::error("A provider function cannot be called here")
        .help("expressions that are evaluated while the configuration loads can use only built-in functions")
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, span: Span) -> Value {
        let Some(runtime) = self.runtime else {
            let error = Diagnostic::error("A function call is not allowed here");
            return self.abort(error.help("write a literal value").at(call.name_span));
        };
        let name = call.name.as_str();
        if let Some(function) = runtime.functions.get(name) {
            return self.function(function, call, runtime, span);
        }
        let form = match (name, &*call.arguments) {
            _ if let Some(rest) = name.strip_prefix(PROVIDER_PREFIX) => {
                return match self.provider_function(rest) {
                    Ok(function) => self.function(&*function, call, runtime, span),
                    Err(mut errors) => self.abort(errors.remove(0).or_at(call.name_span)),
                };
            }
            ("try" | "can", [_, ..]) if call.expands_last => match self.expanded(call) {
                Some(call) => return self.call(&call, span),
                None => return Value::UNKNOWN,
            },
            ("try", [_, ..]) => return self.try_each(&call.arguments),
            ("can", [argument]) => return self.can(argument),
            ("convert", [value, ty]) if !call.expands_last => return self.convert(value, ty),
            ("try", _) => "try(EXPRESSION, FALLBACK)",
            ("can", _) => "can(EXPRESSION)",
            ("convert", _) => "convert(VALUE, TYPE)",
            _ => {
                return self.fail(call.name_span, || {
                    Diagnostic::error(format!("Call to the unknown function `{name}`")).suggest(
                        name,
                        runtime.functions.names().chain(special_forms().map(|(name, _)| name)),
                    )
                });
            }
        };
        self.fail(span, || {
            Diagnostic::error(format!("Invalid arguments for `{name}`"))
                .help(format!("write `{form}`"))
        })
    }

    fn provider_function(&self, name: &str) -> Result<Box<dyn Function>, Diagnostics> {
        let scope = self.function_scope.ok_or_else(no_provider_functions)?;
        let (provider, alias, name) = match name.split("::").collect::<Vec<_>>()[..] {
            [provider, name] => (provider, None, name),
            [provider, alias, name] => (provider, Some(alias.into()), name),
            _ => {
                let error = Diagnostic::error("Invalid name for a provider's function");
                return Err(error.help("write `provider::PROVIDER::FUNCTION(…)`").into());
            }
        };
        scope.function(&ProviderName { local_name: provider.into(), alias }, name)
    }

    fn function(
        &mut self,
        function: &dyn Function,
        call: &Call,
        runtime: &Runtime,
        span: Span,
    ) -> Value {
        let Some(arguments) = self.arguments(call) else { return Value::UNKNOWN };
        let reads_files = function.file_use().is_some();
        let is_costly =
            function.reuse() == Reuse::Worthwhile && (reads_files || is_heavy(&arguments));
        // A provider's name may mean another provider in another module.
        let key = (is_costly && !call.name.starts_with(PROVIDER_PREFIX)).then(|| {
            Key::new(Operation::Call(call.name.clone(), self.levels_aside), arguments.clone())
        });
        let run = |this: &mut Self| this.invoke(function, call, arguments, runtime, span);
        match key {
            Some(key) => self.reusing(key, Site::of(call, span), run),
            None => run(self),
        }
    }

    fn invoke(
        &mut self,
        function: &dyn Function,
        call: &Call,
        arguments: Vec<Value>,
        runtime: &Runtime,
        span: Span,
    ) -> Value {
        let purity = match (function.reuse(), function.file_use()) {
            (Reuse::Never, _) => Purity::Volatile,
            (_, Some(_)) => Purity::ReadsFiles,
            _ => Purity::Pure,
        };
        let steps = Cell::new(self.steps + CALL_STEPS);
        let is_secret = |argument: &Value| argument.marks().is_secret();
        let discreet = self.discreet || arguments.iter().any(is_secret);
        let (template_depth, depth) = (self.template_depth, self.depth);
        let caller = Caller {
            runtime,
            function_scope: self.function_scope,
            steps,
            template_depth,
            levels_aside: self.levels_aside,
            depth,
            discreet,
            purity: Cell::new(purity),
        };
        let log = runtime.files_read.as_ref().and_then(|log| Some((log, function.file_use()?)));
        let path = log.and_then(|_| arguments.first().cloned());
        let result = function.call(arguments, &caller);
        if let Some(((log, file_use), path)) = log.zip(path) {
            let found = match file_use {
                FileUse::HashedBy(name) if let Some(hash) = runtime.functions.get(name) => {
                    hash.call(vec![path], &caller)
                }
                _ => result.clone(),
            };
            log.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
        }
        self.steps = caller.steps.get();
        self.purity = self.purity.max(caller.purity.get());
        match result {
            Ok(value) => self.within_limits(value, span),
            Err(error) => self.failed_call(call, error, span),
        }
    }

    /// `None` if one has an error, or if it is not known how many there are.
    fn arguments(&mut self, call: &Call) -> Option<Vec<Value>> {
        let before = self.faults.mark();
        let mut arguments: Vec<Value> = call.arguments.iter().map(|it| self.eval(it)).collect();
        if self.faults.any_since(before) {
            return None;
        }
        if call.expands_last {
            let list = arguments.pop()?;
            arguments.extend(self.elements(&list, call.arguments.last()?.span)?);
        }
        Some(arguments)
    }

    /// The call with the elements of its last argument in that argument's place.
    fn expanded(&mut self, call: &Call) -> Option<Call> {
        let (last, others) = call.arguments.split_last()?;
        let list = self.checked(last)?;
        let elements =
            self.elements(&list, last.span)?.into_iter().map(|it| Expr::literal(it, last.span));
        let arguments = others.iter().cloned().chain(elements).collect();
        Some(Call {
            name: call.name.clone(),
            name_span: call.name_span,
            arguments,
            expands_last: false,
        })
    }

    fn elements(&mut self, list: &Value, span: Span) -> Option<Vec<Value>> {
        let is_sequence = matches!(
            list.ty().kind(),
            TypeKind::List(_) | TypeKind::Set(_) | TypeKind::Tuple(_) | TypeKind::Dynamic
        );
        if list.is_null() || !is_sequence {
            self.fail(span, || {
                Diagnostic::error(format!("`...` needs a list or a set, not {}", describe(list)))
            });
            return None;
        }
        Some(list.as_sequence()?.iter().map(|item| item.clone().with_marks(list.marks())).collect())
    }

    fn failed_call(&mut self, call: &Call, error: CallError, span: Span) -> Value {
        let argument = error.argument.and_then(|at| {
            call.arguments.get(at).or(call.arguments.last().filter(|_| call.expands_last))
        });
        let span = argument.map_or(span, Expr::span);
        let (name, discreet) = (&call.name, self.discreet);
        if error.is_limit && self.template_depth > 0 {
            // Each level of a template that includes itself would repeat the same words.
            return self.abort(Diagnostic::error(error.message).at(span));
        }
        let diagnostic = || {
            let summary = match argument {
                Some(_) => format!("Invalid argument for `{name}`"),
                None => format!("The call to `{name}` failed"),
            };
            match discreet && !error.is_limit {
                true => Diagnostic::error(summary)
                    .detail("The reason is hidden, because it could reveal a sensitive value."),
                false => Diagnostic::error(format!("{summary}: {}", error.message)),
            }
        };
        if error.is_limit { self.abort(diagnostic().at(span)) } else { self.fail(span, diagnostic) }
    }

    fn try_each(&mut self, arguments: &[Expr]) -> Value {
        let Some((last, others)) = arguments.split_last() else { return Value::UNKNOWN };
        let succeeded = |(value, succeeded): (Value, bool)| succeeded.then_some(value);
        let found = others.iter().find_map(|argument| succeeded(self.attempt(argument)));
        // The errors of the last argument are those of the call.
        match found.or_else(|| self.checked(last)) {
            Some(value) if !value.has_unknown() => value,
            // Once the value is known, it may fail and give way to the next.
            _ => Value::UNKNOWN,
        }
    }

    fn can(&mut self, argument: &Expr) -> Value {
        match self.attempt(argument) {
            (value, true) if value.has_unknown() => Value::unknown(Type::BOOL),
            (_, succeeded) => succeeded.into(),
        }
    }

    fn convert(&mut self, argument: &Expr, constraint: &Expr) -> Value {
        let (ty, defaults) = match parse_constraint(constraint) {
            Ok(constraint) => constraint,
            Err(error) => return self.abort(error),
        };
        let Some(value) = self.checked(argument) else { return Value::UNKNOWN };
        let discreet = self.discreet;
        defaults.convert(&value, ty).unwrap_or_else(|error| {
            self.fail(argument.span, || match discreet {
                true => Diagnostic::error("Invalid argument for `convert`"),
                false => mismatch("Invalid argument for `convert`", error),
            })
        })
    }
}
