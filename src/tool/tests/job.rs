//! The tools that a session adds: `job`, `skill` and hosted ones.

use super::bash::{STUBBORN, watch};
use super::*;

fn toolbox(jobs: &Jobs) -> Toolbox {
    Toolbox::with(Extras { jobs: Some(jobs.clone()), ..Extras::default() }, None, |_| true).unwrap()
}

fn call(tool: &str, arguments: Value) -> ToolCall {
    ToolCall { name: tool.into(), arguments: arguments.to_string(), ..ToolCall::default() }
}

/// The output, of a failure too.
async fn using(toolbox: &Toolbox, project: &Project, tool: &str, arguments: Value) -> String {
    let result = async { run(&toolbox.prepare(&call(tool, arguments), &project.context)?).await };
    result.await.unwrap_or_else(Into::into).output
}

fn background(command: &str) -> Value {
    json!({ "command": command, "background": true })
}

async fn until_it_prints(jobs: &Jobs, id: usize, text: &str) {
    while jobs.output(id).unwrap() != text {
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
}

#[tokio::test]
async fn each_read_gives_what_is_new() {
    let (project, jobs) = (Project::new(&[]), Jobs::default());
    let toolbox = toolbox(&jobs);
    let ask = async |tool, arguments| using(&toolbox, &project, tool, arguments).await;
    assert_eq!(ask("job", json!({})).await, "[No jobs.]");
    let command = "mkfifo go; echo one; read < go; printf two; exit 3";
    assert_eq!(ask("bash", background(command)).await, "[Started job 1.]");
    until_it_prints(&jobs, 1, "one\n").await;
    assert_eq!(ask("job", json!({ "id": 1 })).await, "one\n[Job 1: running.]");
    assert_eq!(ask("job", json!({})).await, format!("1\trunning\t{command}"));
    ask("bash", json!({ "command": "echo > go" })).await;
    assert_eq!(ask("job", json!({ "id": 1, "wait": 600 })).await, "two\n[Job 1: exit 3.]");
    assert_eq!(ask("job", json!({ "id": 1 })).await, "[Job 1: exit 3.]");
    assert_eq!(jobs.output(1).unwrap(), "one\ntwo");
    assert!(ask("job", json!({ "id": 2 })).await.starts_with("There is no job 2"));
}

#[tokio::test]
async fn a_stop_reaches_every_process_group_of_a_job() {
    let (project, jobs) = (Project::new(&[]), Jobs::default());
    let (toolbox, died) = (toolbox(&jobs), watch(&project).await);
    let groups = if cfg!(target_os = "linux") { "set -m" } else { ":" };
    using(&toolbox, &project, "bash", background(&format!("{groups}; {STUBBORN}"))).await;
    until_it_prints(&jobs, 1, "ready\n").await;
    let output = using(&toolbox, &project, "job", json!({ "id": 1, "stop": true })).await;
    assert!(output.ends_with("[Job 1: stopped.]"), "{output}");
    died.await.unwrap();
}

#[tokio::test]
async fn jobs_are_limited_and_end_with_their_session() {
    let (project, jobs) = (Project::new(&[]), Jobs::default());
    let (toolbox, died) = (toolbox(&jobs), watch(&project).await);
    using(&toolbox, &project, "bash", background(STUBBORN)).await;
    until_it_prints(&jobs, 1, "ready\n").await;
    (1..16).for_each(|_| drop(jobs.add("waiting").unwrap()));
    let refusal = using(&toolbox, &project, "bash", background("true")).await;
    assert_eq!(refusal, "16 jobs are running; stop one first.");
    drop((toolbox, jobs));
    died.await.unwrap();
}

#[tokio::test]
async fn extras_are_offered_only_where_they_are_of_use() {
    let skill = Skill {
        name: "forms".into(),
        description: String::new(),
        path: "/skills/forms/SKILL.md".into(),
        text: "How.".into(),
    };
    let with = |skills: &[Skill], only: Option<&[String]>, withheld: &str| {
        let hosted = vec![arguments::spec("todo", "", &[], &[])];
        let (skills, jobs) = (skills.to_vec(), Some(Jobs::default()));
        let extras = Extras { skills, jobs, hosted, ..Extras::default() };
        Toolbox::with(extras, only, |name| name != withheld).unwrap()
    };
    let names = |it: &Toolbox| it.specs().iter().map(|it| &*it.name).collect::<Vec<_>>().join(" ");
    assert_eq!(names(&with(&[], None, "bash")), "read write edit grep glob fetch todo");
    let only = with(&[], Some(&["bash".into(), "skill".into()]), "");
    assert_eq!(names(&only), "bash");
    assert_eq!(only.specs()[0].parameters["properties"].get("background"), None);
    assert_eq!(only.hosted(&call("todo", json!({}))), None);

    let (all, project) = (with(&[skill], None, ""), Project::new(&[]));
    assert_eq!(names(&all), "read write edit bash grep glob fetch job skill todo");
    let size = serde_json::to_string(all.specs()).unwrap().len();
    assert!(size < 3500, "{size} bytes");
    assert_eq!(all.hosted(&call("todo", json!({ "a": 1 }))), Some(Ok(json!({ "a": 1 }))));
    assert_eq!(using(&all, &project, "skill", json!({ "name": "forms" })).await, "How.");
    let missing = using(&all, &project, "skill", json!({ "name": "form" })).await;
    assert_eq!(missing, "There is no skill `form`; did you mean `forms`?");
}
