//! `esker import`.

use esker_project::{Project, Result, Variables, run};
use esker_value::Address;

use crate::args::Import;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Import) -> Result {
    let address = flags.address.parse::<Address>()?;
    let variables =
        Variables { flags: flags.variables.0.clone(), may_ask: terminal.may_ask(flags.input) };
    run::import(project, &address, &flags.id, &variables, flags.locking.options())?;
    terminal.print(&format!(
        "Import successful! {address} is now in the state.\n\
         Run `esker plan` to compare it with the configuration.\n"
    ))
}
