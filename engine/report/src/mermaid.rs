//! A graph as a Mermaid flowchart.

use std::io::{self, Write};

use esker_plan::{Diagram, DiagramEdge};

/// Mermaid reads Markdown, HTML and entities even within quotes.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c.is_alphanumeric() || "._- ".contains(c) {
        true => c.to_string(),
        false => format!("#{};", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// Each module is a subgraph, and edges lead from dependant to dependency.
pub fn write_mermaid(out: &mut dyn Write, diagram: &Diagram, marks_cycles: bool) -> io::Result<()> {
    writeln!(out, "flowchart RL")?;
    let mut ids = 0..;
    for (group, nodes) in diagram.nodes.chunk_by(|a, b| a.module == b.module).enumerate() {
        let module = nodes[0].module.to_string();
        let indent = if module.is_empty() { "  " } else { "    " };
        if !module.is_empty() {
            writeln!(out, "  subgraph m{group}[{}]", quoted(&module))?;
        }
        for (node, id) in nodes.iter().zip(&mut ids) {
            let label = node.address.strip_prefix(&format!("{module}.")).unwrap_or(&node.address);
            let (open, close) = if node.is_resource { ('[', ']') } else { ('(', ')') };
            writeln!(out, "{indent}n{id}{open}{}{close}", quoted(label))?;
        }
        if !module.is_empty() {
            writeln!(out, "  end")?;
        }
    }
    for (at, DiagramEdge { dependant, dependency, is_on_cycle }) in diagram.edges.iter().enumerate()
    {
        writeln!(out, "  n{dependant} --> n{dependency}")?;
        if marks_cycles && *is_on_cycle {
            writeln!(out, "  linkStyle {at} stroke:red,stroke-width:2px")?;
        }
    }
    Ok(())
}
