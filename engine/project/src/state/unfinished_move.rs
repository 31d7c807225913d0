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
            "The destination is {destination}. Both states may contain the resources now, so an \
             apply here could destroy them. To cancel the move, run `esker state rm {to}` in the \
             destination if the resources are there, and `esker state restore {base}` here."
        ))
        .help(format!("to finish the move, run `esker {command}` again"))
}
