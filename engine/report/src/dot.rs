//! A graph in Graphviz's language.

use std::io::{self, Write};

use esker_plan::{Diagram, DiagramEdge};

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Each module is a cluster, and edges lead from dependant to dependency.
pub fn write_dot(out: &mut dyn Write, diagram: &Diagram, marks_cycles: bool) -> io::Result<()> {
    writeln!(out, "digraph G {{\n  rankdir = \"RL\";")?;
    writeln!(out, "  node [shape = rect, fontname = \"sans-serif\"];")?;
    for nodes in diagram.nodes.chunk_by(|a, b| a.module == b.module) {
        let module = nodes[0].module.to_string();
        let indent = if module.is_empty() { "  " } else { "    " };
        if !module.is_empty() {
            writeln!(out, "  subgraph {} {{", quoted(&format!("cluster_{module}")))?;
            writeln!(out, "    label = {}\n    fontname = \"sans-serif\"", quoted(&module))?;
        }
        for node in nodes {
            let label = node.address.strip_prefix(&format!("{module}.")).unwrap_or(&node.address);
            let shape = if node.is_resource { "" } else { ", shape=note" };
            writeln!(out, "{indent}{} [label={}{shape}];", quoted(&node.address), quoted(label))?;
        }
        if !module.is_empty() {
            writeln!(out, "  }}")?;
        }
    }
    for DiagramEdge { dependant, dependency, is_on_cycle } in &diagram.edges {
        let [from, to] = [dependant, dependency].map(|at| quoted(&diagram.nodes[*at].address));
        let style = if marks_cycles && *is_on_cycle { " [color=red, penwidth=2]" } else { "" };
        writeln!(out, "  {from} -> {to}{style};")?;
    }
    writeln!(out, "}}")
}
