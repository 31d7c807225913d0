//! A small graph as SVG, in columns from left to right.

use super::Escaped;

/// In pixels, for the page's 12 pixel fixed-width font.
const LETTER: f64 = 7.3;
const PADDING: f64 = 8.0;
const HEIGHT: f64 = 24.0;
const ROW: f64 = 34.0;
const GAP: f64 = 56.0;
const LONGEST_LABEL: usize = 48;

pub(crate) struct GraphNode<'a> {
    pub label: &'a str,
    /// The class that gives it its colour.
    pub kind: &'a str,
    /// The id of the item that it links to, and fades with.
    pub item: Option<String>,
}

/// Each edge leads from its first node to its second. One that names no node is left out.
pub(crate) fn graph(nodes: &[GraphNode<'_>], edges: &[[usize; 2]]) -> String {
    let edges: Vec<_> =
        edges.iter().filter(|[from, to]| from != to && *from.max(to) < nodes.len()).collect();
    let columns = columns(nodes.len(), &edges);
    let labels: Vec<String> = nodes.iter().map(|node| shortened(node.label)).collect();
    let widths: Vec<f64> =
        labels.iter().map(|it| it.chars().count() as f64 * LETTER + 2.0 * PADDING).collect();
    let mut earlier = vec![Vec::new(); nodes.len()];
    edges.iter().for_each(|[from, to]| earlier[*to].push(*from));
    let mut order: Vec<usize> = (0..nodes.len()).collect();
    order.sort_by_key(|at| columns[*at]);
    let (mut corners, mut left, mut bottom) = (vec![(0.0, 0.0); nodes.len()], 1.0, 0.0_f64);
    for column in order.chunk_by_mut(|a, b| columns[*a] == columns[*b]) {
        // A node stands as near as it can to the first that leads to it.
        let wish = |at: usize, corners: &[(f64, f64)]| {
            earlier[at].iter().map(|it| corners[*it].1).reduce(f64::min).unwrap_or(0.0)
        };
        column.sort_by(|a, b| wish(*a, &corners).total_cmp(&wish(*b, &corners)));
        let mut top = 1.0_f64;
        for at in &*column {
            corners[*at] = (left, top.max(wish(*at, &corners)));
            top = corners[*at].1 + ROW;
        }
        left += column.iter().map(|at| widths[*at]).fold(0.0, f64::max) + GAP;
        bottom = bottom.max(top);
    }
    let mut svg = format!(
        "<div class=\"graph\"><svg width=\"{:.0}\" height=\"{bottom:.0}\" role=\"img\" aria-label=\"Graph\">\n\
         <marker id=\"tip\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"7\" markerHeight=\"7\" \
         orient=\"auto\"><polygon points=\"0,0 8,4 0,8\"/></marker>\n",
        (left - GAP).max(0.0) + 2.0
    );
    for [from, to] in edges {
        let (x1, y1) = (corners[*from].0 + widths[*from], corners[*from].1 + HEIGHT / 2.0);
        let (x2, y2) = (corners[*to].0, corners[*to].1 + HEIGHT / 2.0);
        let (bend, near) = (x2 - GAP / 2.0, (x2 - GAP).max(x1));
        svg += &format!(
            "<path d=\"M{x1:.0},{y1:.0}H{near:.0}C{bend:.0},{y1:.0} {bend:.0},{y2:.0} {x2:.0},{y2:.0}\" marker-end=\"url(#tip)\"/>\n"
        );
    }
    for (at, GraphNode { label, kind, item }) in nodes.iter().enumerate() {
        let ((x, y), link) =
            (corners[at], item.as_ref().map(|id| format!(" href=\"#{}\"", Escaped(id))));
        svg += &format!(
            "<a class=\"{}\"{}><title>{}</title><rect x=\"{x:.0}\" y=\"{y:.0}\" width=\"{:.0}\" height=\"{HEIGHT}\" rx=\"5\"/>\
             <text x=\"{:.0}\" y=\"{:.0}\">{}</text></a>\n",
            Escaped(kind),
            link.unwrap_or_default(),
            Escaped(label),
            widths[at],
            x + PADDING,
            y + 16.0,
            Escaped(&labels[at]),
        );
    }
    svg + "</svg></div>\n"
}

/// The length of the longest way to each node. One on a cycle stays where the others put it.
fn columns(count: usize, edges: &[&[usize; 2]]) -> Vec<usize> {
    let (mut columns, mut waiting, mut later) =
        (vec![0; count], vec![0_usize; count], vec![Vec::new(); count]);
    for [from, to] in edges {
        waiting[*to] += 1;
        later[*from].push(*to);
    }
    let mut ready: Vec<usize> = (0..count).filter(|at| waiting[*at] == 0).collect();
    while let Some(from) = ready.pop() {
        for to in &later[from] {
            columns[*to] = columns[*to].max(columns[from] + 1);
            waiting[*to] -= 1;
            ready.extend((waiting[*to] == 0).then_some(*to));
        }
    }
    columns
}

fn shortened(label: &str) -> String {
    let start = label.char_indices().nth_back(LONGEST_LABEL - 1).map_or(0, |(at, _)| at);
    format!("{}{}", if start > 0 { "…" } else { "" }, &label[start..])
}
