//! Flags whose values need more than clap gives.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use esker_lang::InputFlag;
use esker_value::parse_go_duration;

/// `-var` and `-var-file`, in the order given, since the last one wins whatever its kind.
pub(crate) struct VariableFlags(pub Vec<InputFlag>);

impl Args for VariableFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        let file = flag("var-file").value_parser(clap::value_parser!(PathBuf));
        command
            .arg(flag("var").value_name("NAME=VALUE").help("Set a variable; may be repeated"))
            .arg(file.value_name("FILE").help("Set variables from a file; may be repeated"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let positions = |name| matches.indices_of(name).into_iter().flatten();
        let settings = matches.get_many("var").into_iter().flatten().cloned().map(InputFlag::Var);
        let files =
            matches.get_many("var-file").into_iter().flatten().cloned().map(InputFlag::File);
        let mut flags: Vec<_> =
            positions("var").zip(settings).chain(positions("var-file").zip(files)).collect();
        flags.sort_by_key(|(position, _)| *position);
        Ok(Self(flags.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let nanoseconds = parse_go_duration(text).and_then(|signed| signed.try_into().ok());
    nanoseconds.map(Duration::from_nanos).ok_or("write a duration such as 30s or 5m")
}

pub(crate) fn switch(text: &str) -> Result<bool, &'static str> {
    esker_value::parse_go_bool(text).ok_or("write true or false")
}
