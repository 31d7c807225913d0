//! `esker graph`.

use esker_project::{Project, Result, evaluate};
use serde_json::json;

use crate::args::Graph;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Graph) -> Result {
    let config = evaluate::config(project, &flags.variables.0)?;
    let diagram = esker_core::diagram(&config, flags.kind.is_none());
    if flags.json {
        let nodes: Vec<_> = diagram.nodes.iter().map(|node| &node.address).collect();
        let edges = diagram.edges.iter().map(|edge| {
            let (from, to) = (nodes[edge.dependant], nodes[edge.dependency]);
            json!({"from": from, "to": to, "on_cycle": edge.is_on_cycle})
        });
        return terminal.print_json(&json!({"nodes": nodes, "edges": Vec::from_iter(edges)}));
    }
    let draw = if flags.format == "mermaid" {
        esker_report::write_mermaid
    } else {
        esker_report::write_dot
    };
    terminal.write(|out| draw(out, &diagram, flags.draw_cycles))
}
