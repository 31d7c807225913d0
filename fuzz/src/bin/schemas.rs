//! A schema file in any format is read, documented, compared and written.
#![no_main]

use esker_provider::formats;
use esker_report::schema::{compare, markdown};

libfuzzer_sys::fuzz_target!(|text: &str| esker_fuzz::on_large_stack(|| {
    if let Ok(formats::SchemaFile { packages, .. }) = formats::read("schema", text) {
        packages.iter().for_each(|package| drop(markdown(package)));
        compare(&packages, &packages);
        let _ = formats::to_json(&packages, formats::Detail::Terraform);
    }
}));
