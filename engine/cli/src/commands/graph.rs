//! `esker graph`.

use crate::Outcome;
use crate::args::Graph;
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &Graph) -> Outcome {
    let (config, problems) = project.load(&flags.variables)?;
    project.terminal.check(problems)?;
    let diagram = esker_core::diagram(&config, flags.kind.is_none());
    project.terminal.write(|out| esker_report::write_dot(out, &diagram, flags.draw_cycles))
}
