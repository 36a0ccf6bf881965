//! `bash`.

use super::*;

fn command(text: &str) -> Value {
    json!({ "command": text })
}

#[tokio::test]
async fn output_is_in_order_and_a_failure_keeps_it() {
    let project = Project::new(&[("here", "")]);
    for (text, expected) in [
        ("echo a; echo b >&2; ls", Ok("a\nb\nhere\n")),
        ("cat", Ok("[No output.]")),
        (r"printf '\033[31mred\033[0m\r\n\377\0'", Ok("red\n\u{fffd}\u{fffd}")),
        ("printf partial; exit 3", Err("partial\n[Exit code 3.]")),
        ("kill -9 $$", Err("[Killed by signal 9.]")),
    ] {
        let result = project.call("bash", command(text)).await;
        assert_eq!(result.as_ref().map(|it| &*it.output).map_err(|it| &*it.output), expected);
    }
}

#[tokio::test]
async fn keys_are_not_in_the_environment() {
    let mut project = Project::new(&[]);
    let show = command(r#"echo "${HOME-gone} ${CARGO_PKG_NAME-gone}""#);
    project.context.hidden_variables.push("HOME".into());
    project.context.secrets = vec![Secret(env!("CARGO_PKG_NAME").into()), Secret(String::new())];
    assert_eq!(project.output("bash", show).await, "gone gone\n");
}

#[tokio::test]
async fn long_output_keeps_its_ends_and_is_saved() {
    let project = Project::new(&[]);
    let saved = |output: &str| {
        let path = &output[output.find(" in /").unwrap() + 4..output.find("]\n").unwrap()];
        assert!(Path::new(path).starts_with(&project.context.output_folder));
        fs::read_to_string(path).unwrap()
    };
    let output = project.output("bash", command("seq 50000")).await;
    assert!(output.starts_with("1\n2\n") && output.ends_with("49999\n50000\n"));
    assert!(output.len() < 31 * 1024 && output.contains("all 50000 lines"));
    assert_eq!(saved(&output), (1..=50000).map(|n| format!("{n}\n")).collect::<String>());

    let output = project.output("bash", command("yes éé | head -c 10000000; echo end")).await;
    assert!(output.contains("the first 8 MiB") && output.ends_with("end\n"));
    assert!(!output.contains('\u{fffd}'), "a character split between reads is rejoined");
    assert!(((8 << 20) - 4..=8 << 20).contains(&saved(&output).len()));
}

#[tokio::test]
async fn it_returns_when_the_shell_exits_and_leaves_background_jobs_alive() {
    let project = Project::new(&[]);
    let start = "mkfifo go done; (read < go; echo late; echo alive > done) & echo started";
    assert_eq!(project.output("bash", command(start)).await, "started\n");
    assert_eq!(project.output("bash", command("echo > go; cat done")).await, "alive\n");
}

/// A grandchild that ignores SIGTERM and holds the pipe `held` open for as long as it lives.
pub const STUBBORN: &str = "(trap '' TERM; exec 3> held; echo ready; sleep 600) & wait";

/// Returns a task that ends when every process that holds `held` has died.
pub async fn watch(project: &Project) -> tokio::task::JoinHandle<Vec<u8>> {
    project.output("bash", command("mkfifo held")).await;
    let held = project.path("held");
    tokio::task::spawn_blocking(move || fs::read(held).unwrap())
}

#[tokio::test]
async fn an_interrupt_kills_the_whole_group_and_keeps_the_output() {
    let project = Project::new(&[]);
    let died = watch(&project).await;

    let call = project.prepare("bash", command(STUBBORN)).unwrap();
    let ((progress, mut live), cancel) = (mpsc::channel(8), CancellationToken::new());
    let (result, ()) = tokio::join!(call.run(progress, cancel.clone()), async {
        assert_eq!(live.recv().await.unwrap(), "ready\n");
        cancel.cancel();
    });
    let error = result.unwrap_err();
    assert!(
        error.output.starts_with("ready\n") && error.output.ends_with("[Interrupted.]"),
        "{error}"
    );
    died.await.unwrap();
}

#[tokio::test]
async fn dropping_a_run_kills_the_whole_group() {
    let project = Project::new(&[]);
    let died = watch(&project).await;
    let call = project.prepare("bash", command(STUBBORN)).unwrap();
    let (progress, mut live) = mpsc::channel(8);
    tokio::select! {
        result = call.run(progress, CancellationToken::new()) => panic!("it ended: {result:?}"),
        ready = live.recv() => assert_eq!(ready.unwrap(), "ready\n"),
    }
    died.await.unwrap();
}

#[tokio::test]
async fn a_command_that_overruns_is_stopped() {
    let project = Project::new(&[]);
    let error = project.error("bash", json!({ "command": "exec sleep 600", "timeout": 1 })).await;
    assert_eq!(error, "[Timed out after 1 s. Raise `timeout`, or run it in the background.]");
}

#[tokio::test]
async fn the_shell_leads_a_session_of_its_own() {
    let project = Project::new(&[]);
    let call = project.prepare("bash", command("echo $$; sleep 600")).unwrap();
    let (progress, mut live) = mpsc::channel::<String>(8);
    let leads = async {
        let pid =
            rustix::process::Pid::from_raw(live.recv().await.unwrap().trim().parse().unwrap());
        rustix::process::getsid(pid).ok() == pid
    };
    tokio::select! {
        result = call.run(progress, CancellationToken::new()) => panic!("it ended: {result:?}"),
        leads = leads => assert!(leads),
    }
}
