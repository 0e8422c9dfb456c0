//! Folding the names of a host list and expanding them again gives the same names.
#![no_main]

use dryrack::internals::hostlist;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(mut names) = hostlist::expand(text)
        .ok()
        .filter(|names| names.len() < 2000)
    {
        assert_eq!(
            hostlist::expand(&hostlist::fold(&names)).as_ref(),
            Ok(&names)
        );
        hostlist::sort(&mut names);
    }
});
