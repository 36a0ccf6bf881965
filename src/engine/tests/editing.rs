//! The user's edits of the context, as the next request shows them.

use super::*;

impl Viewer {
    fn listing(&mut self) -> ContextListing {
        let session = self.session.clone();
        self.call(ContextRequest::List { session, settings: settings() }).unwrap()
    }

    /// The first item whose gist starts so.
    fn item(&mut self, gist: &str) -> PartId {
        self.listing().items.iter().find(|it| it.gist.starts_with(gist)).unwrap().part
    }

    fn edit(&mut self, edits: Vec<ContextEdit>) -> Result<(), Failure> {
        let session = self.session.clone();
        self.call(ContextRequest::Edit { session, settings: settings(), edits })
    }

    fn treat(&mut self, gist: &str, treatment: Treatment) {
        let part = self.item(gist);
        self.edit(vec![ContextEdit { part, treatment }]).unwrap();
    }
}

/// Two turns with thinking, the first with two calls.
fn talked() -> Rig {
    let mut rig = Rig::new();
    let calls = Says::thinking("hm").say("looking").call("bash", json!({ "command": "seq 400" }));
    rig.mock.reply(calls.call("bash", json!({ "command": "echo small" })));
    rig.mock
        .reply(Says::text("one"))
        .reply(Says::thinking("so").say("two"))
        .respond_with(|_| Says::text("ok"));
    rig.client.say("first");
    rig.client.say("second");
    rig
}

#[test]
fn the_listing_adds_up_to_about_the_next_request() {
    let mut rig = talked();
    let listing = rig.client.listing();
    let kinds: Vec<_> = listing.items.iter().map(|it| it.kind.as_str()).collect();
    assert_eq!(kinds, ["you", "reply", "bash", "bash", "reply", "you", "thinking", "reply"]);
    rig.client.say("third");
    let (listed, sent) = (listing.bill(&[]).after, rig.last_request().size as u64 / 4);
    assert!(listed.abs_diff(sent) < sent / 5, "{listed} listed, {sent} sent");
}

#[test]
fn a_dropped_call_takes_its_result_along_and_leaves_the_transcript_and_can_come_back() {
    let mut rig = talked();
    let (before, part) = (rig.client.view.page.clone(), rig.client.item("seq"));
    let bill = rig.client.listing().bill(&[ContextEdit { part, treatment: Treatment::Dropped }]);
    assert!(bill.before - bill.after > 350 && (1..50).contains(&bill.uncached), "{bill:?}");
    rig.client.treat("seq", Treatment::Dropped);
    assert_eq!(rig.client.view.info.context_tokens, bill.after);

    rig.restart();
    assert_eq!(rig.client.view.page, before);
    rig.client.say("third");
    assert_eq!(rig.last_request().results(), ["small\n"]);
    assert!(!rig.last_request().body.to_string().contains("seq 400"));
    rig.client.treat("seq", Treatment::Kept);
    rig.client.say("fourth");
    assert_eq!(rig.last_request().results().len(), 2);
}

#[test]
fn a_pinned_item_outlasts_compaction_word_for_word() {
    let mut rig = talked();
    rig.mock.reply(Says::text(&"long ".repeat(2000))).reply(Says::text("four"));
    rig.client.say("third");
    rig.client.say("fourth");
    rig.client.treat("seq", Treatment::Pinned);
    rig.mock.reply(Says::text("SUMMARY"));
    let compact = |session| SessionRequest::Compact { session, settings: settings(), focus: None };
    rig.client.ask(compact).unwrap();
    rig.client.until_idle();
    rig.client.say("fifth");
    let request = rig.last_request();
    assert!(request.user_texts()[0].contains("SUMMARY"));
    assert!(matches!(&request.results()[..], [only] if only.ends_with("399\n400\n")));

    rig.client.treat("seq", Treatment::Kept);
    rig.client.say("sixth");
    assert!(rig.last_request().results().is_empty());
}

#[test]
fn a_summary_is_of_the_chosen_items_alone_and_changes_nothing_until_it_is_applied() {
    let mut rig = talked();
    let (session, part) = (rig.client.session.clone(), rig.client.item("seq"));
    rig.mock.reply(Says::text("It counted."));
    let request = ContextRequest::Summarise { session, settings: settings(), parts: vec![part] };
    let summary: Treatment = rig.client.call(request).unwrap();
    let asked = rig.last_request().user_texts().concat();
    assert!(asked.contains("\n250\n") && !asked.contains("small"), "{asked}");
    assert!(rig.client.listing().items.iter().all(|it| it.treatment == Treatment::Kept));

    rig.client.treat("seq", summary);
    rig.client.say("third");
    assert!(rig.last_request().assistant_texts().concat().contains("It counted."));
    assert_eq!(rig.last_request().results(), ["small\n"]);
}

#[test]
fn an_edit_goes_with_its_branch_and_into_a_fork() {
    let mut rig = talked();
    rig.client.treat("seq", Treatment::Dropped);
    rig.fork(None).unwrap().say("forked");
    assert_eq!(rig.last_request().results().len(), 1);
    rig.client.go(Move::Back(1)).unwrap();
    rig.client.say("instead");
    assert_eq!(rig.last_request().results().len(), 2);
}

#[test]
fn an_edit_of_what_is_not_there_or_during_a_turn_is_refused_whole() {
    let (mut rig, gate) = (talked(), Gate::default());
    let dropped = |part| ContextEdit { part, treatment: Treatment::Dropped };
    let (known, unknown) = (rig.client.item("seq"), PartId { message: MessageId(999), index: 0 });
    let refused = rig.client.edit(vec![dropped(known), dropped(unknown)]);
    assert!(refused.unwrap_err().message.contains("999.0"));
    let treatment = Treatment::Summarised { text: " ".into(), tokens: 0 };
    let refused = rig.client.edit(vec![ContextEdit { part: known, treatment }]);
    assert!(refused.unwrap_err().message.contains("empty"));

    rig.mock.reply(Says::text("half").hold(&gate));
    rig.client.send(input("third"));
    rig.client.until_shown("half");
    assert_eq!(rig.client.edit(vec![dropped(known)]).unwrap_err().code, FailureCode::SessionBusy);
    assert!(rig.client.listing().items.iter().all(|it| it.treatment == Treatment::Kept));
    gate.open();
}

/// The mock refuses a request that a vendor would.
#[test]
fn whichever_items_are_dropped_or_summarised_the_request_is_valid() {
    let mut rig = talked();
    let parts: Vec<_> = rig.client.listing().items.iter().map(|it| it.part).collect();
    let summary = Treatment::Summarised { text: "gist".into(), tokens: 1 };
    let treatments = [Treatment::Dropped, Treatment::Kept, summary];
    for round in 0..40_usize {
        let mut choice = round * 163;
        let edits = parts.iter().map(|&part| {
            let treatment = treatments[choice % 3].clone();
            choice /= 3;
            ContextEdit { part, treatment }
        });
        rig.client.edit(edits.collect()).unwrap();
        rig.client.say("next");
        assert_eq!(rig.client.texts().last().unwrap(), "ok", "round {round}");
    }
}
