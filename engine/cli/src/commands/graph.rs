//! `esker graph`.

use serde_json::json;

use crate::Outcome;
use crate::args::Graph;
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &Graph) -> Outcome {
    let (config, problems) = project.load(&flags.variables)?;
    project.terminal.check(problems)?;
    let diagram = esker_core::diagram(&config, flags.kind.is_none());
    if flags.json {
        let nodes: Vec<_> = diagram.nodes.iter().map(|node| &node.address).collect();
        let edges = diagram.edges.iter().map(|edge| {
            let (from, to) = (nodes[edge.dependant], nodes[edge.dependency]);
            json!({"from": from, "to": to, "on_cycle": edge.is_on_cycle})
        });
        return project
            .terminal
            .print_json(&json!({"nodes": nodes, "edges": Vec::from_iter(edges)}));
    }
    let draw = if flags.format == "mermaid" {
        esker_report::write_mermaid
    } else {
        esker_report::write_dot
    };
    project.terminal.write(|out| draw(out, &diagram, flags.draw_cycles))
}
