//! Merging the problems that several instances of one block have.

use std::collections::HashMap;

use esker_value::Diagnostic;

/// One problem, and all the instances that have it.
pub(super) struct Group {
    pub problem: Diagnostic,
    pub addresses: Vec<String>,
}

/// Merges problems that differ only in their instance, and sorts them by place.
pub(super) fn group(mut problems: Vec<Diagnostic>) -> Vec<Group> {
    let place =
        |problem: &Diagnostic| problem.span.map(|span| (span.source().name(), span.range().start));
    problems.sort_by(|a, b| {
        (place(a), &a.summary, &a.address).cmp(&(place(b), &b.summary, &b.address))
    });
    let (mut groups, mut positions) = (Vec::<Group>::new(), HashMap::new());
    for mut problem in problems {
        let address = problem.address.take();
        let key =
            (place(&problem), problem.severity, problem.summary.clone(), problem.detail.clone());
        let position = *positions.entry(key).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Group { problem, addresses: Vec::new() });
        }
        groups[position].addresses.extend(address);
    }
    for Group { addresses, .. } in &mut groups {
        addresses.dedup();
        // Validation finds a block's warning once more, under the block's own address.
        if let [block, .., last] = &addresses[..]
            && without_keys(last) == *block
        {
            addresses.remove(0);
        }
    }
    groups
}

fn without_keys(address: &str) -> String {
    address.parse::<esker_value::BlockAddress>().map(|block| block.to_string()).unwrap_or_default()
}
