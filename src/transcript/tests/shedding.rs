use super::*;
use crate::protocol::PageAt;

fn go_on(session: &mut Session, turns: usize) {
    for turn in 0..turns {
        session.ask(&format!("later {turn}"));
        session.step();
        session.open(Part::text("and so on"));
        session.finish_step();
    }
}

#[test]
fn what_went_by_unread_is_let_go_and_comes_back_as_it_was() {
    let mut session = Session::of_turns(20);
    let (transcript, mut viewport) = (&mut session.transcript, viewport(40, 6));
    let (messages, whole) = (transcript.messages().to_vec(), lines(transcript));
    let before = screen(&mut viewport, transcript);

    transcript.shed(20);
    assert_eq!(transcript.messages(), messages);
    transcript.shed(12);
    transcript.shed(5);
    assert_eq!(transcript.messages(), &messages[35..]);
    assert_eq!(transcript.holes, [MessageId(0)..messages[35].id]);
    assert_eq!(screen(&mut viewport, transcript), before);

    let at = transcript.missing(0..=0, 0).unwrap();
    assert_eq!(at, PageAt::Before(messages[35].id));
    transcript.insert(at, Page { messages: messages[..35].to_vec(), has_earlier: false });
    assert_eq!(lines(transcript), whole);
}

#[test]
fn what_a_cursor_could_reach_stays() {
    let mut session = Session::of_turns(3);
    let mut mirror = session.transcript.take_splices().remove(0).with;
    let read = session.transcript.messages().to_vec();
    go_on(&mut session, 20);

    let transcript = &mut session.transcript;
    transcript.shed(4);
    assert_eq!(transcript.messages()[..6], read);
    assert_eq!(transcript.messages().len(), 10);
    for splice in transcript.take_splices() {
        assert!(splice.lines.is_empty());
        mirror.splice(splice.lines, splice.with);
    }
    assert_eq!(mirror, lines(transcript));
}
