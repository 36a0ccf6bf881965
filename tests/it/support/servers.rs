//! The scripted servers of `tests/servers/`, and waiting for what other processes do.

use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

/// The path of a script, for `python3`.
pub fn script(name: &str) -> String {
    format!("{}/tests/servers/{name}.py", env!("CARGO_MANIFEST_DIR"))
}

#[track_caller]
pub fn wait_until(what: &str, is_met: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_met() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn wait_for_file(path: &Path) {
    wait_until(&path.display().to_string(), || path.exists());
}

/// An orphan that nobody has reaped counts as gone.
#[track_caller]
pub fn wait_for_exit(pid: &str) {
    wait_until(&format!("process {pid} to end"), || {
        let state = Command::new("ps").args(["-o", "state=", "-p", pid.trim()]).output().unwrap();
        matches!(state.stdout.trim_ascii().first(), None | Some(b'Z'))
    });
}
