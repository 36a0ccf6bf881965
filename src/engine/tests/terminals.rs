//! A terminal that writes more than a client reads.

use super::*;

#[test]
fn a_client_that_does_not_read_is_left_behind_and_attaches_to_the_last_rows() {
    let mut rig = Rig::new();
    let size = TerminalSize { rows: 5.try_into().unwrap(), columns: 200.try_into().unwrap() };
    let command =
        Some("read go; i=0; while [ $i -lt 14000 ]; do i=$((i+1)); printf '%0190d\\n' $i; done");
    let (directory, command) =
        (rig.project.clone(), command.map(|it| format!("sh -c {}", shlex::try_quote(it).unwrap())));
    let opened: Box<TerminalScreen> =
        rig.client.call(TerminalRequest::Open { directory, command, size }).unwrap();
    let attach = || TerminalRequest::Attach { terminal: opened.info.id.clone() };
    let mut stalled = rig.viewer(&rig.client.session);
    stalled.call::<()>(attach()).unwrap();
    let go = TerminalRequest::Input { terminal: opened.info.id.clone(), text: "\r".into() };
    rig.client.call::<()>(go).unwrap();

    let is = |parcel: Parcel, wanted: TerminalEvent| matches!(parcel.open(), Event::Terminal { event, .. } if event == wanted);
    while !is(rig.client.parcels.recv_timeout(PATIENCE).unwrap(), TerminalEvent::Exited(0)) {}
    assert!(is(stalled.parcels.try_iter().last().unwrap(), TerminalEvent::Lagged));

    let TerminalUpdate { scrolled, rows, .. } =
        stalled.call::<Box<TerminalScreen>>(attach()).unwrap().update;
    let all = scrolled.into_iter().chain(rows.into_iter().map(|(_, row)| row));
    let numbers: Vec<usize> = all.filter_map(|row| row.parse().ok()).collect();
    assert_eq!(numbers, Vec::from_iter(14_000 - TERMINAL_HISTORY - 3..=14_000));
}
