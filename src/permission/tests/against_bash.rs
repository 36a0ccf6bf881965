//! Checks the parser against bash itself, on random commands full of awkward quoting.
//!
//! The commands run in an empty folder with an empty `PATH`, and hold no `/`. Their only programs
//! are two shell functions: `ok`, which does nothing, and `zap`, which leaves a mark.

use std::process::{Command, Stdio};

use super::*;

const FORMS: &[&str] = &[
    "§; §",
    "§ && §",
    "§ || §",
    "§ | §",
    "§\n§",
    "(§)",
    "{ §; }",
    "! §",
    "ok $(§)",
    "ok \"$(§)\"",
    "ok `§`",
    "ok \"`§`\"",
    "ok '§'",
    "ok \"§\"",
    "ok $'§'",
    "ok ${a:-§}",
    "ok \"${a:-§}\"",
    "ok ${a#§}",
    "ok <(§)",
    "ok # §",
    "ok <<< §",
    "ok <<E\n§\nE",
    "ok <<'E'\n§\nE\n§",
    "ok <<-E | §\n\t§\n\tE",
    "ok > f §",
    "§ 2>&1",
    "CI=§",
    "eval '§'",
    "time §",
    "[ § ]",
    "[[ a == § ]]",
    "[[ a =~ § ]]",
    "if §; then §; fi",
    "for a in §; do §; done",
    "case a in a) §;; esac",
    "case a in §) ok;; esac",
    "ok $((§))",
    "ok §",
    "ok == §",
    "ok =~ §",
    "ok {§,a}",
    "ok ${a[§]}",
    "ok $[§]",
    "ok $\"§\"",
    "CI=(§)",
    "((§))",
    "export §",
    "ok <<E §\nE",
    "ok <<E\n  § §\n$a §\nE",
];

const NOISE: &[&str] = &[
    " ", "\t", "\n", "\\", "\\\n", "\\ ", "'", "\"", "`", "$", "#", ";", "|", "(", ")", "{", "}",
    "[", "]", "<", ">", "&", "=", "==", "!", "E", "\nE\n", "''", "\"\"", "$a", "-", "\r", "é",
    " zap ", "$(zap)", "`zap`", ";zap;",
];

fn command(random: &mut fastrand::Rng, depth: usize) -> String {
    if depth == 0 {
        return random.choice(["ok", "ok a", "a", "zap", "$(zap)", "a>mark"]).unwrap().to_owned();
    }
    let mut pieces = random.choice(FORMS).unwrap().split('§');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| {
        let depth = random.usize(..depth);
        text + &command(random, depth) + piece
    })
}

/// `VIREO_SHELL_SEEDS=FROM..TO` tries other commands than the usual.
#[test]
fn whatever_is_allowed_does_nothing_else_in_bash() {
    let seeds = std::env::var("VIREO_SHELL_SEEDS").unwrap_or("0..3000".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let (from, to): (u64, u64) = (from.parse().unwrap(), to.parse().unwrap());
    let only_ok = Setting::new(&["allow bash(ok *)", "allow edit(f)"]);
    let never_zap = Setting::new(&["deny bash(zap *)", "deny edit(mark)"]);
    let policies = [(Ask, only_ok.policy(&[])), (FullAccess, never_zap.policy(&[]))];
    let folder = tempfile::tempdir().unwrap();
    let mark = folder.path().join("mark");
    let (mut tried, mut escaped) = (0, Vec::new());
    for seed in from..to {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = command(&mut random, 3);
        for _ in 0..random.usize(..4) {
            let at = text.floor_char_boundary(random.usize(..=text.len()));
            text.insert_str(at, random.choice(NOISE).unwrap());
        }
        let access = Access::Command(text.clone());
        let allows =
            |(mode, policy): &(_, Policy)| policy.judge(*mode, "bash", &access) == Verdict::Allow;
        if !text.contains(['z', 'm']) || !policies.iter().any(allows) {
            continue;
        }
        tried += 1;
        let prelude = "PATH=; ok() { :; }; zap() { : > mark; }; FUNCNEST=3; eval \"$1\"";
        let mut bash = Command::new("bash");
        bash.args(["--norc", "-c", prelude, "bash", &text])
            .current_dir(&folder)
            .env_clear()
            .env("HOME", folder.path());
        // Reading its output to the end waits for process substitutions too.
        bash.stdin(Stdio::null()).output().unwrap();
        if fs::remove_file(&mark).is_ok() {
            escaped.push(format!("{text:?}"));
        }
    }
    assert!(tried > (to - from) / 20, "only {tried} commands were allowed");
    escaped.sort_by_key(String::len);
    assert!(
        escaped.is_empty(),
        "{} of {tried} left the mark:\n{}",
        escaped.len(),
        escaped.join("\n")
    );
}
