//! Whatever parses prints as text that parses to the same.
#![no_main]

use std::fmt::Display;
use std::str::FromStr;

use esker_value::{
    Address, BlockAddress, ModuleInstance, Number, Pattern, Patterns, ProviderAddress,
    ProviderSource, Region,
};

fn round_trip<T: FromStr + Display + PartialEq>(text: &str) {
    if let Ok(parsed) = text.parse::<T>() {
        let printed = parsed.to_string();
        assert!(printed.parse::<T>().is_ok_and(|again| again == parsed), "{text:?}: {printed:?}");
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (first, second) = text.split_once('\n').unwrap_or((text, text));
    round_trip::<Address>(first);
    round_trip::<BlockAddress>(first);
    round_trip::<ModuleInstance>(first);
    round_trip::<Region>(first);
    round_trip::<ProviderAddress>(first);
    round_trip::<ProviderSource>(first);
    round_trip::<Number>(first);
    if let (Ok(address), Ok(pattern)) = (first.parse::<Address>(), second.parse::<Pattern>()) {
        Patterns::from_iter([pattern]).matching(&address);
    }
});
