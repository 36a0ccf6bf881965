//! What the screen costs, however long the session, the line or the list of files is.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use divan::Bencher;
use vireo::bench::{interface, store_session};

const MESSAGES: [usize; 2] = [100, 100_000];

static SCRATCH: LazyLock<Mutex<HashMap<String, tempfile::TempDir>>> = LazyLock::new(Mutex::default);

fn main() {
    divan::main();
    SCRATCH.lock().expect("no benchmark panics").clear();
}

/// A folder that `fill` has filled, once for each name.
fn prepared(name: String, fill: impl FnOnce(&Path)) -> PathBuf {
    let mut scratch = SCRATCH.lock().expect("no benchmark panics");
    let folder = scratch.entry(name).or_insert_with(|| {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        fill(folder.path());
        folder
    });
    folder.path().to_owned()
}

fn session(messages: usize) -> PathBuf {
    let reply = |number| {
        let prose = "The test sleeps on the **wall clock**, so it fails on a slow machine. ";
        format!("Step {number}. {}\n\n```rust\nclock.sleep(wait);\n```", prose.repeat(3))
    };
    prepared(format!("{messages} messages"), |root| {
        store_session(root, messages, reply).expect("the session is stored");
    })
}

/// The interface on a folder, after some keys.
fn after(root: &Path, keys: &str) -> impl FnMut(&str, u16) -> Arc<str> + use<> {
    let mut run = interface(root).expect("the interface starts");
    run(keys, 120);
    run
}

#[divan::bench(args = MESSAGES)]
fn open(bencher: Bencher, messages: usize) {
    let root = session(messages);
    bencher.bench_local(|| after(&root, ""));
}

/// The first time, when the start of the session has yet to be loaded.
#[divan::bench(args = MESSAGES)]
fn go_to_the_top(bencher: Bencher, messages: usize) {
    let root = session(messages);
    bencher.with_inputs(|| after(&root, "<Esc><Tab>")).bench_local_refs(|run| run("gg", 120));
}

#[divan::bench(args = MESSAGES)]
fn go_to_the_end(bencher: Bencher, messages: usize) {
    let root = session(messages);
    bencher.with_inputs(|| after(&root, "<Esc><Tab>gg")).bench_local_refs(|run| run("G", 120));
}

#[divan::bench(args = MESSAGES)]
fn resize(bencher: Bencher, messages: usize) {
    let root = session(messages);
    bencher.with_inputs(|| after(&root, "<Esc><Tab>")).bench_local_refs(|run| run("", 100));
}

/// The match is in the first turn, so all of the session is loaded on the way.
#[divan::bench(args = MESSAGES, sample_count = 3)]
fn search_all_of_it(bencher: Bencher, messages: usize) {
    let root = session(messages);
    let start = || after(&root, "<Esc><Tab>");
    bencher.with_inputs(start).bench_local_refs(|run| run("?Step 7\\.<CR>", 120));
}

#[divan::bench(args = ["<C-y>", "b", "gk"])]
fn key_on_a_five_megabyte_line(bencher: Bencher, key: &str) {
    let root = prepared("a long line".into(), |root| {
        store_session(root, 2, |_| "word ".repeat(1_000_000)).expect("the session is stored");
    });
    let mut run = after(&root, "<Esc><Tab>$");
    bencher.bench_local(|| run(key, 120));
}

#[divan::bench(args = [200, 200_000])]
fn key_in_the_file_picker(bencher: Bencher, files: usize) {
    let root = prepared(format!("{files} files"), |root| {
        for number in 0..files {
            let folder = root.join(format!("project/module_{}", number / 100));
            fs::create_dir_all(&folder).expect("the folder is made");
            fs::write(folder.join(format!("file_{number}.rs")), "").expect("the file is made");
        }
    });
    let mut run = after(&root, "<C-g>ff");
    let mut keys = ["m", "1", "f", "7", "<BS>", "<BS>", "<BS>", "<BS>"].into_iter().cycle();
    bencher.bench_local(|| run(keys.next().unwrap_or_default(), 120));
}
