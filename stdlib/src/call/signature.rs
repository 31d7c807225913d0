//! Reading a declaration off a Rust function's signature.

use esker_value::function::Host;
use esker_value::{Number, Text, Type, Value};

use super::Result;
use super::parameter::{Arguments, Parameter, Rules};

/// What a function can return.
pub trait Answer {
    fn ty() -> Type;

    fn into_value(self) -> Result;
}

macro_rules! plain_answers {
    ($($ty:ident: $($answer:ty),*;)*) => {$($(
        impl Answer for $answer {
            fn ty() -> Type {
                Type::$ty
            }

            fn into_value(self) -> Result {
                Ok(self.into())
            }
        }
    )*)*};
}

plain_answers! {
    DYNAMIC: Value;
    BOOL: bool;
    NUMBER: Number, i64, usize;
    STRING: Text, String;
}

impl<T: Answer> Answer for Vec<T> {
    fn ty() -> Type {
        Type::list(T::ty())
    }

    fn into_value(self) -> Result {
        let items = self.into_iter().map(T::into_value).collect::<Result<Vec<_>>>()?;
        Ok(Value::list(T::ty(), items))
    }
}

/// `None` is an answer that is not known yet.
impl<T: Answer> Answer for Option<T> {
    fn ty() -> Type {
        T::ty()
    }

    fn into_value(self) -> Result {
        self.map_or_else(|| Ok(Value::unknown(T::ty())), T::into_value)
    }
}

impl<T: Answer> Answer for Result<T> {
    fn ty() -> Type {
        T::ty()
    }

    fn into_value(self) -> Result {
        self?.into_value()
    }
}

/// A Rust function of parameters, which may take the host before them.
pub trait Body<Signature>: Send + Sync + 'static {
    fn rules() -> Vec<Rules>;

    fn result_type() -> Type;

    fn run(&self, arguments: &mut Arguments, host: &dyn Host) -> Result;
}

macro_rules! body {
    ($takes_host:ty, [$($host:ident: $host_type:ty)?], $($parameter:ident)*) => {
        impl<F, R, $($parameter: Parameter),*> Body<($takes_host, $($parameter,)*)> for F
        where
            F: Fn($($host_type,)? $($parameter),*) -> R + Send + Sync + 'static,
            R: Answer,
        {
            fn rules() -> Vec<Rules> {
                vec![$($parameter::rules()),*]
            }

            fn result_type() -> Type {
                R::ty()
            }

            fn run(&self, _arguments: &mut Arguments, _host: &dyn Host) -> Result {
                $(let $host = _host;)?
                self($($host,)? $($parameter::take(_arguments)?),*).into_value()
            }
        }
    };
}

pub struct Pure;
pub struct Hosted;

body!(Pure, [], A);
body!(Pure, [], A B);
body!(Pure, [], A B C);
body!(Hosted, [host: &dyn Host],);
body!(Hosted, [host: &dyn Host], A);
body!(Hosted, [host: &dyn Host], A B);
