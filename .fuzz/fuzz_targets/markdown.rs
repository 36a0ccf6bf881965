#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| vireo::fuzz::markdown(data));
