//! Agents and subagents.

use super::*;

fn rights(mode: Option<PermissionMode>, rules: &[&str]) -> Rights {
    Rights { mode, rules: Setting::new(rules).rules, ..Rights::default() }
}

/// 0 is denied, 1 asked and 2 allowed.
fn room(policy: &Policy, mode: PermissionMode, tool: &str, access: &Access) -> u8 {
    match policy.judge(mode, tool, access) {
        Verdict::Deny { .. } => 0,
        Verdict::Ask { .. } => 1,
        Verdict::Allow => 2,
    }
}

#[test]
fn an_agent_adds_rules_and_caps_the_mode() {
    let setting = Setting::new(&["deny bash(rm *)", "ask bash(git *)"]);
    let agent = rights(Some(Ask), &["allow bash(rm *)", "allow bash(make *)", "deny bash(git gc)"]);
    let policy = setting.policy(&[]).under(&agent);
    let run = |line: &str| room(&policy, FullAccess, "bash", &Access::Command(line.into()));
    assert_eq!(["rm x", "git gc", "git log", "cargo test", "make all"].map(run), [0, 0, 1, 1, 2]);
    let verdict = policy.judge(FullAccess, "bash", &Access::Command("cargo test".into()));
    assert!(matches!(verdict, Verdict::Ask { advice, .. } if advice.starts_with("use an agent")));

    let eager = setting.policy(&[]).under(&rights(Some(FullAccess), &[]));
    assert_eq!(room(&eager, Ask, "bash", &Access::Command("make".into())), 1);
}

#[test]
fn a_subagent_never_has_more_room_than_its_parent() {
    let setting = Setting::new(&[]);
    let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
    let agents = [
        Rights::default(),
        rights(Some(ReadOnly), &[]),
        rights(Some(FullAccess), &["allow bash", "allow edit", "allow fetch"]),
        rights(Some(AutoEdit), &["deny read(.env)", "ask bash(make *)"]),
        Rights { tools: Some(names(&["read", "bash"])), ..Rights::default() },
        Rights { tools: Some(names(&["edit", "bash"])), ..Rights::default() },
        Rights { withheld_tools: names(&["bash"]), ..Rights::default() },
    ];
    let file = |name| setting.workspace.directory.join(name);
    let calls = [
        ("bash", Access::Command("make all".into())),
        ("edit", Access::Write(file("src/main.rs"))),
        ("read", Access::Read(file(".env"))),
        ("fetch", Access::Fetch("https://example.com".into())),
    ];
    for (parent, own) in agents.iter().flat_map(|a| agents.iter().map(move |b| (a, b))) {
        let child = own.within(parent);
        let policies = [&child, parent, own].map(|it| setting.policy(&[]).under(it));
        for (tool, access) in &calls {
            assert_eq!(child.offers(tool), parent.offers(tool) && own.offers(tool));
            for mode in [ReadOnly, Ask, AutoEdit, FullAccess] {
                let [child, parent, own] =
                    policies.each_ref().map(|it| room(it, mode, tool, access));
                assert!(child <= parent && (own > 0 || child == 0), "{tool} in {mode}");
            }
        }
    }
}

#[test]
fn a_skills_folder_can_be_read_but_not_changed_or_left() {
    let setting = Setting::new(&["deny read(**/*.pem)"]);
    let skill = setting.workspace.protected[0].join("skills/pdf");
    let policy = setting.policy(&[]).reading(vec![skill.clone()]);
    let read = |name| room(&policy, Ask, "read", &Access::Read(skill.join(name)));
    assert_eq!(["forms.md", "../../keys", "key.pem"].map(read), [2, 1, 0]);
    assert_eq!(room(&policy, AutoEdit, "write", &Access::Write(skill.join("forms.md"))), 1);
}
