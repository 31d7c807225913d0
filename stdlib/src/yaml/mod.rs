//! YAML.

mod decode;
mod encode;
mod scalar;

use esker_value::Text;

use crate::call::{Known, Library, Nullable};
use crate::string::without_byte_order_mark;

pub fn register(library: &mut Library) {
    let yamldecode =
        |text: Text| decode::decode(without_byte_order_mark(&text)).map_err(|fault| fault.at(0));
    let yamlencode = |Known(Nullable(value)): Known<Nullable>| encode::encode(&value);
    library.add("yamldecode", &["text"], yamldecode).maybe_null();
    library.add("yamlencode", &["value"], yamlencode).maybe_null();
}
