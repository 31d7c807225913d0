//! A saved plan, whose checksum is made right, and another engine's plan JSON.
#![no_main]

use esker_plan::{Foreign, Plan};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| esker_fuzz::on_large_stack(|| {
    let checked = [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat();
    if let Ok(plan) = Plan::from_bytes(&checked) {
        esker_fuzz::show(&plan);
    }
    if let Ok(Ok(foreign)) = str::from_utf8(bytes).map(Foreign::read) {
        esker_fuzz::review(&foreign.plan, &foreign.references);
    }
}));
