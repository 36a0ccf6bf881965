//! What a key costs, however many mappings there are and however large the text is.

use divan::Bencher;
use vireo::bench::{insert_after, load_defaults, resolve};

fn main() {
    divan::main();
}

#[divan::bench(args = [100, 10_000])]
fn resolve_among(bencher: Bencher, mappings: usize) {
    let lines = (0..mappings).map(|n| format!("'<leader>j{n:05}' = 'motion.left'\n"));
    let keymap = format!("[global.normal]\n{}", lines.collect::<String>());
    bencher.bench_local(resolve(&keymap, " j00042"));
}

#[divan::bench]
fn load_the_default_keymap(bencher: Bencher) {
    bencher.with_inputs(load_defaults).bench_local_refs(|load| load());
}

/// Five megabytes, in lines of this many bytes.
fn large(line_bytes: usize) -> String {
    ("word ".repeat(line_bytes / 5) + "\n").repeat(5_000_000 / line_bytes).trim_end().to_owned()
}

#[divan::bench(args = [50, 5_000_000], sample_count = 10)]
fn paste_five_megabytes(bencher: Bencher, line_bytes: usize) {
    bencher
        .with_inputs(|| (insert_after(""), large(line_bytes)))
        .bench_local_refs(|(enter, text)| enter(std::mem::take(text)));
}

#[divan::bench(args = [50, 5_000_000], sample_count = 20)]
fn type_a_key_in_five_megabytes(bencher: Bencher, line_bytes: usize) {
    let mut enter = insert_after(&large(line_bytes));
    enter("x".to_owned());
    bencher.with_inputs(|| "x".to_owned()).bench_local_values(enter);
}
