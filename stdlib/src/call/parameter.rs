//! The types that a parameter can have, and what each asks of the call path.
//!
//! A plain parameter (`Text`, `Number`, `Value`, `Strings`) is converted, known and not null, and
//! every mark within it goes on the result as a whole. The wrappers each relax one of those rules.

use std::iter::Enumerate;

use dashu_int::IBig;
use esker_value::{Number, Text, Type, Value};

use super::{Fault, Result};

/// Converted arguments with their positions.
pub type Arguments = Enumerate<std::vec::IntoIter<Value>>;

/// Which of an argument's marks go on the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lift {
    Deep,
    Outer,
    Nothing,
}

/// How much of an argument must be known for the function to run.
#[derive(Clone, Copy)]
enum Needs {
    Everything,
    Outside,
    Nothing,
}

pub struct Rules {
    pub ty: Type,
    pub lift: Lift,
    pub takes_null: bool,
    /// If not, an argument whose type is undecided leaves the result's type undecided too.
    pub takes_untyped: bool,
    /// The fewest and the most arguments that the parameter stands for.
    pub least: usize,
    pub most: usize,
    needs: Needs,
}

impl Rules {
    fn of(ty: Type) -> Self {
        let (lift, needs) = (Lift::Deep, Needs::Outside);
        Self { ty, lift, takes_null: false, takes_untyped: false, least: 1, most: 1, needs }
    }

    pub fn waits_for(&self, argument: &Value) -> bool {
        match self.needs {
            Needs::Everything => argument.has_unknown(),
            Needs::Outside => argument.is_unknown(),
            Needs::Nothing => false,
        }
    }
}

pub trait Parameter: Sized {
    fn rules() -> Rules;

    /// Takes arguments that already obey the rules.
    fn take(arguments: &mut Arguments) -> Result<Self>;
}

macro_rules! plain_parameters {
    ($($name:ty: $ty:expr, $wanted:literal, $read:expr;)*) => {$(
        impl Parameter for $name {
            fn rules() -> Rules {
                Rules::of($ty)
            }

            fn take(arguments: &mut Arguments) -> Result<Self> {
                let read: fn(&Value) -> Option<Self> = $read;
                let (at, value) = arguments.next().unwrap_or((0, Value::NULL));
                read(&value).ok_or_else(|| {
                    Fault::new(concat!($wanted, " is required")).detail(format!("found {value}")).at(at)
                })
            }
        }
    )*};
}

plain_parameters! {
    Value: Type::DYNAMIC, "a value", |value| Some(value.clone());
    Text: Type::STRING, "a string", |value| value.as_text().cloned();
    Number: Type::NUMBER, "a number", |value| value.as_number().cloned();
    i64: Type::NUMBER, "a whole number that fits in 64 bits", Value::as_i64;
    usize: Type::NUMBER, "a whole number that is not negative",
        |value| value.as_i64()?.try_into().ok();
    IBig: Type::NUMBER, "a whole number", |value| value.as_number()?.to_integer();
}

macro_rules! converted_parameters {
    ($($(#[$doc:meta])* $name:ident: $ty:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name(pub Value);

        impl Parameter for $name {
            fn rules() -> Rules {
                Rules::of($ty)
            }

            fn take(arguments: &mut Arguments) -> Result<Self> {
                Value::take(arguments).map(Self)
            }
        }
    )*};
}

converted_parameters! {
    /// A string as a value, which shows its marks and its refinement.
    AnyText: Type::STRING;
    AnyList: Type::list(Type::DYNAMIC);
    AnySet: Type::set(Type::DYNAMIC);
    Bools: Type::list(Type::BOOL);
    Strings: Type::list(Type::STRING);
    StringLists: Type::map(Type::list(Type::STRING));
}

macro_rules! wrappers {
    ($($(#[$doc:meta])* $name:ident { $($rule:ident: $setting:expr),* })*) => {$(
        $(#[$doc])*
        pub struct $name<T = Value>(pub T);

        impl<T: Parameter> Parameter for $name<T> {
            fn rules() -> Rules {
                Rules { $($rule: $setting,)* ..T::rules() }
            }

            fn take(arguments: &mut Arguments) -> Result<Self> {
                T::take(arguments).map(Self)
            }
        }
    )*};
}

wrappers! {
    /// Holds no unknown at any depth.
    Known { needs: Needs::Everything }
    /// May be unknown, but has a type.
    Pending { needs: Needs::Nothing }
    /// Only its outer marks go on the result. Those of its parts stay where they are.
    Shallow { lift: Lift::Outer }
    /// May be null.
    Nullable { takes_null: true, takes_untyped: true }
    /// May be null or unknown.
    Loose { takes_null: true, takes_untyped: true, needs: Needs::Nothing }
    /// May be anything, and the function sees to its marks.
    Raw { takes_null: true, takes_untyped: true, needs: Needs::Nothing, lift: Lift::Nothing }
}

/// The remaining arguments.
pub struct Rest<T, const LEAST: usize = 0, const MOST: usize = { usize::MAX }>(pub Vec<T>);

impl<T: Parameter, const LEAST: usize, const MOST: usize> Parameter for Rest<T, LEAST, MOST> {
    fn rules() -> Rules {
        Rules { least: LEAST, most: MOST, ..T::rules() }
    }

    fn take(arguments: &mut Arguments) -> Result<Self> {
        (0..arguments.len()).map(|_| T::take(arguments)).collect::<Result<_>>().map(Self)
    }
}
