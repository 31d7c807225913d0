//! What the fuzz targets share.

use std::io::sink;

use esker_plan::{Explain, Plan};
use esker_report::Style;
use esker_report::review::{Context, Evidence, Review};
use esker_value::Diagnostics;

/// Runs `work` with the stack that the command line has.
pub fn on_large_stack(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(esker_core::STACK_BYTES);
        thread.spawn_scoped(scope, work).expect("a thread starts");
    });
}

/// As `show` does, with and without `-json`.
pub fn show(plan: &Plan) {
    let _ = esker_report::write_plan(&mut sink(), plan, Style::default());
    let _ = esker_plan::json::write_plan(&mut sink(), plan);
}

pub fn review(plan: &Plan, explain: &dyn Explain) {
    let evidence = Evidence { plan, explain, base: None, upstream: &[], secrets: &[] };
    let review = Review::new(Context::default(), &evidence, &Diagnostics::new(), None);
    review.markdown(65_536);
    review.html();
}
