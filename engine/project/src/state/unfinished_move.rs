//! A state that `state mv -to` has left halfway. Another state may hold some of its objects too,
//! so an apply here could destroy what that one manages.

use esker_state::{Handover, State};
use esker_value::{Diagnostic, printable};

pub(crate) fn refuse(state: &State) -> Result<(), Diagnostic> {
    state.handover()?.map_or(Ok(()), |handover| Err(error(&handover)))
}

pub(crate) fn error(Handover { receipt, destination, command, base }: &Handover) -> Diagnostic {
    let [from, to, destination, command] =
        [&receipt.from, &receipt.to, destination, command].map(|it| printable(it));
    Diagnostic::error(format!("The move of {from} to another state is not finished"))
        .detail(format!(
            "It goes to {destination}. Both states may hold the objects now, so an apply here could destroy them. \
             To give the move up, run `esker state rm {to}` there if they have arrived, and `esker state restore {base}` here."
        ))
        .help(format!("to finish it, run `esker {command}` again"))
}
