//! Verdicts on shell commands.

use super::*;

fn bash(commands: &[&str]) -> Vec<String> {
    commands.iter().map(|command| format!("bash {command}")).collect()
}

const EVERYDAY: &[&str] = &[
    "allow bash(git log *)",
    "allow bash(cargo test *)",
    "allow bash(echo *)",
    "allow bash(cat *)",
    "allow bash(ls)",
    "allow bash(git commit *)",
];

#[test]
fn everyday_commands_pass_on_the_rules_for_their_parts() {
    let commands = bash(&[
        "git log",
        "git  log\t--format='%h %s' -- '*.rs' src/*.{c,h} ~/x HEAD@{1}",
        "\"git\" l'o'g \\\n  -3 # recent; not `run`",
        "cd src && cargo test 2>&1 | cat -n; ls",
        "(cd src; ls) || echo \"failed: $?\" >&2",
        "RUST_LOG=debug timeout -k 1 60 cargo test > /dev/null",
        "time env NO_COLOR=1 nice -n5 cargo test",
        "echo \"at $(git log -1) in ${PWD}\" `ls` $((1 + 2))",
        "echo 'a; $(b) `c`' \"d; \\$(e) \\`f\\`\" g\\;h $'i\\n'",
        "echo \"a\n\nb\" 'c\nd' é",
        "cat < src/main.rs",
        "cat <(ls) <<< \"$x\"",
        "cat <<'END' | cat\n$(other) `other`\nEND",
        "cat <<END\nhome is $HOME\nEND\nls",
        "cat <<-END\n\tindented\n\tEND",
        "cat <<END\nEND",
        "git commit -m \"$(cat <<'EOF'\nFix `it` (again)\n\nIt's done.\nEOF\n)\"",
        "for f in a b; do echo \"$f\"; done",
        "if [ -f a ] && [[ -d b ]]; then ls; else echo no; fi",
        "case $x in a|b) ls;; *) echo;; esac",
        "bash -c 'git log | cat'",
        "ls | xargs -n1 echo",
        "! ls &",
        "echo \"${f%.rs}\" ${f##*/} ${f/a/b} ${f#\"$a\"} &&\\\nls",
        "cat - <<'END'\n1 - << `a`\nEND",
        "[[ $a =~ ^(b|c)$ ]] && ls",
        "cat <<END\n\n  after a blank line\nEND",
    ]);
    Setting::new(EVERYDAY).check(Ask, Allowed, &commands);
}

/// Ways of running `zap`, all of which can be seen in the text.
const PLAIN_TO_SEE: &[&str] = &[
    "zap",
    "ls; zap x",
    "ls && zap x || ls",
    "ls | zap x",
    "ls & zap x",
    "ls\nzap x",
    "(zap x)",
    "{ ls; zap x; }",
    "echo $(zap x)",
    "echo \"a `zap x`\"",
    "echo ${a:-$(zap x)}",
    "cat <(zap x)",
    "ls > >(zap x)",
    "cat < $(zap x)",
    "cat <<< $(zap x)",
    "cat <<END\n$(zap x)\nEND",
    "cat <<END | zap x\nEND",
    "cat <<END && zap x\nEND",
    "CI=$(zap x) ls",
    "export CI=$(zap x)",
    "[ -n \"$(zap x)\" ] && ls",
    "for a in $(zap x); do ls; done",
    "while ls; do zap x; done",
    "ls() { zap x; }; ls",
    "'zap' x",
    "z\"a\"p x",
    "\\z\\ap x",
    "z\\\nap x",
    "$'zap' x",
    "/bin/zap x",
    "> /dev/null zap x",
    "A=1 zap x",
    "env -i A=1 zap x",
    "sudo -u me nohup zap x",
    "command zap x",
    "exec zap x",
    "time (zap x)",
    "timeout 5 zap x",
    "ls | xargs -I {} zap {}",
    "find . -exec zap {} \\;",
    "sh -c 'ls; zap x'",
    "bash -euo pipefail -c \"sh -c 'zap x'\"",
    "eval 'zap x'",
    "trap 'zap x' EXIT",
    "zap x; if",
];

/// Commands that may run `zap`, for all that can be told.
const HIDDEN: &[&str] = &[
    "$a x",
    "$(echo zap) x",
    "z${a}p x",
    "za? x",
    "{zap,x}",
    "$'\\x7aap' x",
    "$\"zap\" x",
    "eval \"$a\"",
    "sh -c \"$a\"",
    "echo zap x | sh",
    "bash <<END\nzap x\nEND",
    "env -S 'zap x'",
    "timeout $a ls",
    "ls | xargs env",
    "ls | xargs -I% sh -c 'echo %'",
    "coproc zap x",
    "cat <<END\n`zap x`\nEND",
    "echo \"${a:-'$(zap x)'}\"",
    "echo `echo \\`zap x\\``",
    "echo a\\\n#; zap x",
    "echo \\ #; zap x",
    "[ a || zap ]",
    "[[a || zap ]]",
    "echo \"${a:-'$\"(zap)'}\"",
    "echo ${a#{ }; zap }",
    "echo =~ a|zap",
    "echo ${a:-$((a $'$(zap)'))}",
    "cat <<A | cat <<'A'\n$(zap)\nA\nA",
    "ls\r",
    "echo 'unclosed",
];

#[test]
fn an_allowed_command_carries_no_other_with_it() {
    let setting = Setting::new(EVERYDAY);
    setting.check(AutoEdit, Asked, &bash(PLAIN_TO_SEE));
    setting.check(AutoEdit, Asked, &bash(HIDDEN));
    let others = bash(&[
        "git logs",
        "git -c a=b log",
        "'git log' x",
        "git $a",
        "ls -l",
        "ls $a",
        "ls > /dev/null -l",
        "ls | xargs ls",
        "./ls",
        "./env ls",
        "env",
        "sudo ls",
        "zsh -c ls",
        "PATH=. ls",
        "PATH=.; ls",
        "env LD_PRELOAD=x ls",
        "export PATH=.; ls",
        "for PATH in .; do ls; done",
        "echo ${PATH:=.}",
        "echo $((a))",
        "echo ${a@P}",
        "echo {PATH}>/dev/null; ls",
        "cd exit && ls",
        "cd $a && ls",
        "# nothing",
    ]);
    setting.check(AutoEdit, Asked, &others);
}

#[test]
fn a_denied_command_is_found_however_it_is_spelt() {
    let setting = Setting::new(&["allow bash", "deny bash(zap *)"]);
    for mode in [Ask, FullAccess] {
        setting.check(mode, Denied, &bash(PLAIN_TO_SEE));
        let passed: Vec<_> =
            bash(HIDDEN).into_iter().filter(|call| setting.judge(mode, call) == Allowed).collect();
        assert_eq!(passed, [""; 0]);
    }
    let harmless =
        ["echo zap x", "zapper", "ls $a * > $b", "echo $((n + 1))", "command -v zap", "sh a.sh"];
    setting.check(FullAccess, Allowed, &bash(&harmless));
    Setting::new(&["deny fetch"]).check(FullAccess, Allowed, &bash(HIDDEN));
}

#[test]
fn a_restriction_sees_past_options_and_suspects_variables() {
    let setting =
        Setting::new(&["deny bash(git push *)", "deny bash(fetcher * | sh)", "deny bash(halt)"]);
    let denied = ["git -C src --no-pager push", "git 2>/dev/null push x", "fetcher x | sh"];
    setting.check(FullAccess, Denied, &bash(&denied));
    setting.check(FullAccess, Asked, &bash(&["git $a", "git pu$a x", "git {push,x}", "halt $a"]));
    setting.check(
        FullAccess,
        Allowed,
        &bash(&["git log --grep push", "git log $a", "git stash push"]),
    );
}

#[test]
fn a_wrapper_is_covered_only_by_a_rule_that_names_what_it_runs() {
    let setting = Setting::new(&[
        "allow bash(sudo apt update)",
        "allow bash(doas *)",
        "allow bash(env *)",
        "allow bash(find *)",
        "allow bash(MODE=* make *)",
        "allow bash(ls *)",
    ]);
    let allowed = ["sudo apt update", "doas ls", "MODE=a make all", "find . -exec ls {} +"];
    setting.check(Ask, Allowed, &bash(&allowed));
    let asked = [
        "apt update",
        "doas zap",
        "env zap",
        "find . -exec zap {} +",
        "MODE=a zap make x",
        "MODE=a PATH=. make x",
    ];
    setting.check(Ask, Asked, &bash(&asked));
}

#[test]
fn a_redirect_is_a_read_or_write_from_wherever_the_shell_is() {
    let setting = Setting::new(&[EVERYDAY, &["allow bash(cd *)", "allow edit(src/**)"]].concat());
    let allowed = [
        "echo > src/a",
        "echo >> ~/app/src/a 2>&1",
        "cd src && echo > a",
        "cd src && ls 2>&1 | cat > a",
        "(cd ..); echo > src/a",
        "cd .. | cat; echo > src/a",
        "cat <<END > src/a\nx\nEND",
    ];
    setting.check(Ask, Allowed, &bash(&allowed));
    let asked = [
        "echo > a",
        "echo &> a",
        "echo >& a",
        "echo >| a",
        "> src/a\\\nls",
        "[ b > a ] && ls",
        "cd() { ls; }; cd src && echo > a",
        "{ ls; } > a",
        "echo $(> a)",
        "cat <<END > a\nx\nEND",
        "echo > src/dangling",
        "echo > src/$a",
        "echo > src/d*",
        "cat < exit/notes",
        "cd src; echo > a",
        "cd src || echo > a",
        "(cd src) && echo > a",
        "! cd src && echo > a",
        "ls || cd src && echo > a",
        "ls | cd src && echo > a",
        "cd .. && echo > src/a",
        "cd $a && echo > src/a",
        "command cd ..; echo > src/a",
        "eval 'cd ..'; echo > src/a",
        "for a in 1 2; do echo > src/a; cd ..; done",
        "ls() { echo > src/a; }; cd ..; ls",
    ];
    setting.check(Ask, Asked, &bash(&asked));
    setting.check(AutoEdit, Allowed, &bash(&["echo > a", "cd src; echo > a"]));
    setting.check(AutoEdit, Asked, &bash(&["echo > .git/config", "cd .git && echo > config"]));
}

#[test]
fn a_read_restriction_catches_path_arguments() {
    let setting = Setting::new(&["deny read(.env*)", "deny read(~/out/**)"]);
    let denied = [
        "cat .env",
        "cat < .env",
        "cat ./src/../.e'n'v",
        "cat innocent",
        "cat .e*",
        "cat {.env,x}",
        "cat \"$PWD/.env\"",
        "source .env",
        "tool --file=.env",
        "git show HEAD:.env",
        "a=.env; cat $a",
        "for a in .env; do cat $a; done",
        "cd .. && cat out/notes",
        "cat ~/out/notes",
        "cat \"$HOME/out/notes\"",
        "cat e*/n*",
        "sudo sh -c 'cat .env'",
    ];
    setting.check(FullAccess, Denied, &bash(&denied));
    let allowed = [
        "cat src/*.rs",
        "echo .env >> .gitignore",
        "git commit -m 'ignore .env'",
        "git commit -m '.env is ignored'",
        "cat $a",
    ];
    setting.check(FullAccess, Allowed, &bash(&allowed));
    setting.check(FullAccess, Asked, &bash(&["cat < $a"]));
}

#[test]
fn always_saves_no_more_than_was_meant() {
    let setting = Setting::new(&["allow bash(git log *)"]);
    for (command, rules) in [
        ("cargo test retry -- --nocapture", &["bash(cargo test *)"][..]),
        (
            "cd src && timeout 9 cargo test 2>&1 | tail -20",
            &["bash(cargo test *)", "bash(tail -20)"],
        ),
        ("git log | wc -l > count", &["edit(./count)", "bash(wc *)"]),
        ("npm run lint -- --fix", &["bash(npm run lint *)"]),
        ("python -m pytest -x", &["bash(python -m pytest *)"]),
        ("python x.py", &["bash(python x.py)"]),
        (
            "python -c 'print(\"it'\\''s\", 2 * 3)'",
            &[r#"bash(python -c 'print("it'\''s", 2 * 3)')"#],
        ),
        ("git push origin main", &["bash(git push origin main)"]),
        ("rm -r build", &["bash(rm -r build)"]),
        ("rm *", &["bash(rm '*')"]),
        ("A=1 make ''", &["bash(A=1)", "bash(make '')"]),
        ("sudo make", &["bash(sudo make)", "bash(make)"]),
        ("rm $a", &[]),
        ("uv run - <<END\nprint(1)\nEND", &[]),
        ("echo 'print(1)' | python3.12 -u", &[]),
        ("ls; $a", &[]),
        ("python -c 'a\nb'", &[]),
    ] {
        assert_eq!(setting.always(&format!("bash {command}")), rules, "{command}");
    }
    let saved = Setting::new(&["allow bash(rm '*')"]);
    saved.check(Ask, Asked, &bash(&["rm x", "rm -r *"]));
}

#[test]
fn enormous_commands_are_asked_about_without_overflowing() {
    let setting = Setting::new(&["allow bash(echo *)", "deny bash(zap *)"]);
    for command in [
        format!("{}echo{}", "echo $(".repeat(3000), ")".repeat(3000)),
        format!("{}echo", "echo && ".repeat(3000)),
        format!("{}echo", "eval ".repeat(100)),
        format!("{}echo", "nohup ".repeat(1000)),
        format!("{}echo", "find -exec ".repeat(100)),
        format!("{}cd a{}", "while echo; do ".repeat(30), "; done".repeat(30)),
    ] {
        assert_eq!(setting.judge(Ask, &format!("bash {command}")), Asked, "{}", &command[..30]);
    }
}

#[test]
fn wrappers_without_end_are_not_copied_at_every_level() {
    for wrapper in ["sudo ", "eval "] {
        let parts = shell::parts(&wrapper.repeat(20_000), Path::new("/"), None);
        let runs = parts.iter().filter(|part| matches!(part, shell::Part::Run(_)));
        assert!(runs.count() <= 4);
        assert!(parts.iter().any(|part| matches!(part, shell::Part::Unclear { .. })));
    }
}

#[test]
fn what_the_parser_would_labour_on_is_given_up_early() {
    let is_given_up = |line: String| {
        let parts = shell::parts(&line, Path::new("/"), None);
        matches!(&parts[..], [shell::Part::Unclear { why, .. }] if why.contains("too complex"))
    };
    assert!(is_given_up("a|".repeat(60_000) + "a"));
    assert!(is_given_up("a|".repeat(60_000)));
    assert!(is_given_up("a=(".repeat(5000)));

    let setting = Setting::new(&["allow bash(cat *)"]);
    let table = format!("cat <<'END'\n{}END\n{}", "| a | b |\n".repeat(5000), "cat\n".repeat(100));
    setting.check(Ask, Allowed, &bash(&[&table, &("cat | ".repeat(500) + "cat")]));
}

#[test]
fn any_character_may_follow_a_brace() {
    let setting = Setting::new(&["allow bash(echo *)", "deny bash(zap *)"]);
    for character in ('\u{80}'..=char::MAX).step_by(0x1000) {
        for start in ["{", "{1", "{1..", "{1..2"] {
            let call = format!("bash echo {start}{character}; zap");
            assert_eq!(setting.judge(Ask, &call), Denied, "{call}");
        }
    }
    setting.check(Ask, Allowed, &bash(&["echo 3個 a.é '{🦜'", "echo {1..3}é"]));
}
