//! What other programs are told of the command line.

use std::process::Command;

use crate::support::home::Home;

#[test]
fn bash_completes_commands_and_flags() {
    let home = Home::new();
    let script = home.vireo(&["completions", "bash"]).success().stdout;
    let complete = |words: &[&str]| {
        let (line, count) = (words.join(" "), words.len());
        let call = format!("_vireo vireo {} {}", words[count - 1], words[count - 2]);
        home.write(
            "try",
            format!(
                "{script}\nCOMP_WORDS=({line}) COMP_CWORD={}\n{call}\necho $COMPREPLY",
                count - 1
            ),
        );
        let output =
            Command::new("bash").env_clear().arg(home.project.join("try")).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(complete(&["vireo", "session", "exp"]), "export\n");
    assert_eq!(complete(&["vireo", "run", "--sch"]), "--schema\n");
    for shell in ["zsh", "fish"] {
        assert!(home.vireo(&["completions", shell]).success().stdout.contains("permission-mode"));
    }
}

#[test]
fn each_command_has_a_man_page() {
    let home = Home::new();
    let page = home.vireo(&["man"]).success().stdout;
    assert!(page.contains(".TH vireo 1") && page.contains(r"vireo\-run(1)"), "{page}");
    home.vireo(&["man", "man1"]).success();
    assert!(home.read("man1/vireo-session-export.1").contains("Print a whole conversation"));
    home.vireo(&["man", "man1/vireo.1"]).failure("cannot write in man1/vireo.1");
}

#[test]
fn what_other_programs_take_gets_a_tip() {
    let home = Home::new();
    home.write("a.txt", "");
    for (word, tip) in [
        ("fix the bug", "or use `vireo run PROMPT`"),
        ("-p", "`vireo run PROMPT` runs one turn"),
        ("--resume", "`vireo --continue`"),
        ("a.txt", "@ attaches a file"),
        (".", "cd there first"),
    ] {
        let refused = home.vireo(&[word]);
        assert!(refused.code == Some(2) && refused.stderr.contains(tip), "{refused:#?}");
    }
}
