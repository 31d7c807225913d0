//! Esker's function library: the functions of OpenTofu 1.11, a file for each family.
//!
//! A function's Rust signature is its declaration. `call` explains how.

mod call;
mod charset;
mod collection;
mod conversion;
mod crypto;
mod csv;
mod encoding;
mod file;
mod float;
mod format;
mod gzip;
mod json;
mod marks;
mod network;
mod numeric;
mod pattern;
mod string;
mod template;
mod time;
mod unicode;
mod yaml;

use esker_value::function::Functions;

/// Every function but `try`, `can` and `convert`, which are part of the evaluator.
pub fn functions() -> Functions {
    let mut library = call::Library::default();
    charset::register(&mut library);
    collection::register(&mut library);
    conversion::register(&mut library);
    crypto::register(&mut library);
    csv::register(&mut library);
    encoding::register(&mut library);
    file::register(&mut library);
    format::register(&mut library);
    json::register(&mut library);
    marks::register(&mut library);
    network::register(&mut library);
    numeric::register(&mut library);
    pattern::register(&mut library);
    string::register(&mut library);
    template::register(&mut library);
    time::register(&mut library);
    yaml::register(&mut library);
    library.into_functions()
}
