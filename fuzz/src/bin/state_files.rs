//! A state file that is accepted can be shown, and is written back with all its objects.
#![no_main]

use std::io::sink;

use esker_report::Style;
use esker_state::tfstate;

libfuzzer_sys::fuzz_target!(|text: &str| esker_fuzz::on_large_stack(|| {
    let Ok(state) = tfstate::read(text) else { return };
    for (key, object) in &state.objects {
        let _ = esker_report::write_object(&mut sink(), key, object, None, Style::default());
    }
    let _ = esker_plan::json::write_state(&mut sink(), &state);
    let written = tfstate::write(&state).expect("what was read can be written");
    let again = tfstate::read(&written).expect("what was written can be read");
    assert!(again.objects.keys().eq(state.objects.keys()));
    assert!(again.outputs.keys().eq(state.outputs.keys()));
}));
