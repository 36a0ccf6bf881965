//! What the recorded cases leave out: time, the window, options, pasting and limits.

use super::*;

fn error(editor: &mut Editor, keys: &str) -> String {
    match &press(editor, keys)[..] {
        [Effect::Error(message)] => message.clone(),
        effects => panic!("{keys} gave {effects:?}"),
    }
}

#[test]
fn a_timeout_settles_an_ambiguous_mapping_but_not_a_built_in_prefix() {
    let mut editor = editor_on("|one two");
    press(&mut editor, ":inoremap jk <lt>Esc><CR>:nnoremap dix D<CR>ij");
    assert!(editor.awaits_timeout());
    send(&mut editor, Input::Timeout);
    press(&mut editor, "kjk");
    assert_eq!((marked(&editor), editor.mode()), ("j|kone two".to_owned(), Mode::Normal));
    press(&mut editor, "di");
    send(&mut editor, Input::Timeout);
    assert!(!editor.awaits_timeout());
    assert_eq!(Key::notation(&editor.pending_keys()), "di");
    press(&mut editor, "w");
    assert_eq!(marked(&editor), "| two");
}

#[test]
fn an_unmapped_chord_is_what_an_older_terminal_would_send() {
    check("|ab", "i1<M-x>", "|ab");
    check("|ab", "i1<C-[>x", "|ab");
    check("|ab", ":inoremap <lt>M-x> !<CR>i<M-x>", "!|ab");
    check("|ab", ":s/a/c<C-m>", "|cb");
}

#[test]
fn langmap_translates_commands_but_not_text() {
    check("|да нет", ":set langmap=вцашч;dwfix<CR>аншж<Esc>0вц", "|жнет");
}

#[test]
fn a_paste_is_text_and_one_undo_step() {
    let mut editor = editor_on("|");
    press(&mut editor, ":inoremap jk <lt>Esc><CR>qai  >");
    send(&mut editor, Input::Paste("jk\r\n\tx\x1b".to_owned()));
    press(&mut editor, "<Esc>q");
    assert_eq!(marked(&editor), "  >jk\n\tx|\x1b");
    press(&mut editor, "u");
    assert_eq!(editor.buffer().text().to_string(), "  >");
    press(&mut editor, "0D@a0vl");
    send(&mut editor, Input::Paste("new".to_owned()));
    assert_eq!(marked(&editor), "  >jk\nne|w\x1b");
}

#[test]
fn a_five_megabyte_paste_can_be_edited_and_undone() {
    for piece in ["words and more words\n", "no line breaks here. "] {
        let (mut editor, text) = (editor_on("|"), piece.repeat(250_000));
        press(&mut editor, "i");
        send(&mut editor, Input::Paste(text.clone()));
        press(&mut editor, "!<BS><Esc>ggdwuu");
        assert!(editor.buffer().text().to_string() == text);
    }
}

#[test]
fn screen_motions_follow_the_view() {
    let mut editor = editor_on("fix t|he flaky test now\nb\nc\nd");
    editor.set_view(editor.current(), Some(10), 1..4);
    let mut stops = Vec::new();
    for keys in ["gj", "gj", "gk", "g0", "g$", "H", "M", "L"] {
        press(&mut editor, keys);
        let Pos { line, col } = editor.buffer().cursor();
        stops.push((line, col));
    }
    assert_eq!(stops, [(0, 13), (0, 19), (0, 13), (0, 8), (0, 13), (1, 0), (2, 0), (3, 0)]);
}

#[test]
fn a_search_is_previewed_while_it_is_typed() {
    let mut editor = editor_on("|one\ntwo One");
    press(&mut editor, ":set ic scs<CR>/on");
    assert_eq!(editor.current_match(), Some(Pos::new(1, 4)..Pos::new(1, 6)));
    assert_eq!(editor.search_matches("on On"), [0..2, 3..5]);
    press(&mut editor, "<C-u>On<CR>");
    assert_eq!(
        (editor.current_match(), editor.search_matches("on On On")),
        (None, vec![3..5, 6..8])
    );
    press(&mut editor, ":noh<CR>/o<Up>");
    assert_eq!(editor.cmdline().unwrap().text, "o");
    press(&mut editor, "<C-u>O<Up>");
    assert_eq!(editor.cmdline().unwrap().text, "On");
    press(&mut editor, "<Esc>");
    assert!(editor.search_matches("On").is_empty());
}

#[test]
fn substitute_can_ask_about_each_match() {
    check("|a a\na a", ":%s/a/bb/gc<CR>ynlx", "bb a\n|b a");
    check("|a a\na a", ":%s/a/bb/gc<CR>nau", "|a a\na a");
}

#[test]
fn commands_of_normal_mode_can_be_bound_in_insert_mode() {
    let mut editor = editor_on("one |two three");
    let keys = "[global.insert]\n'alt+f' = 'motion.word'\n'ctrl+k' = 'edit.delete_to_line_end'\n'ctrl+z' = 'undo.undo'\n\
                [global.normal]\n'<leader>j' = { keys = 'db' }";
    assert_eq!(editor.keymap.load(Layer::User, "keys", keys), []);
    press(&mut editor, "i<M-f><C-k>x");
    assert_eq!(marked(&editor), "one two x|");
    press(&mut editor, "<C-z><C-g>j!");
    assert_eq!((marked(&editor), editor.mode()), ("one !|".to_owned(), Mode::Insert));
}

#[test]
fn cmd_runs_a_command_without_leaving_the_mode() {
    check("|a\nb", ":inoremap ; <lt>Cmd>2y<lt>CR><CR>Ax;y<Esc>p", "axy\n|b\nb");
    check("|a b", ":xnoremap ; <lt>Cmd>normal! $<lt>CR><CR>lv;d", "|a");
}

#[test]
fn map_commands_list_explain_and_undo_mappings() {
    let mut editor = editor_on("|abc");
    let effects = press(&mut editor, ":nnoremap x D<CR>:verbose nmap x<CR>");
    let [Effect::Message(shown)] = &effects[..] else { panic!("{effects:?}") };
    let start = "normal   x            D\n    from the user layer, scope global, :map\n    \
                 shadows edit.delete_char from the default layer, scope editor, keymaps/default.toml:";
    assert!(shown.starts_with(start), "{shown}");
    press(&mut editor, ":nunmap x<CR>x:nunmap x<CR>x");
    assert_eq!(marked(&editor), "|bc");
    assert_eq!(error(&mut editor, ":iunmap zz<CR>"), "`zz` is not mapped");
    assert!(error(&mut editor, ":nnoremap <lt>expr> j 'gj'<CR>").contains("{ expr = true }"));
}

#[test]
fn set_changes_shows_and_checks_options() {
    let mut editor = editor_on("|a");
    press(&mut editor, ":set sw=8 noet tm+=5 leader=,<CR>:nmap <lt>leader>j >><CR>,j");
    assert_eq!(marked(&editor), "|\ta");
    assert_eq!(press(&mut editor, ":set tm?<CR>"), [Effect::Message("timeoutlen=1005".to_owned())]);
    assert_eq!(
        error(&mut editor, ":set sw=x<CR>"),
        "cannot set `sw=x`: it is a number from 0 to 100000"
    );
    assert_eq!(error(&mut editor, ":set =4<CR>"), "unknown option `=4`");
}

#[test]
fn endless_recursion_and_huge_counts_are_errors() {
    let mut editor = editor_on("|ab");
    let endless = "a mapping or a macro calls itself without end";
    assert_eq!(error(&mut editor, ":nmap ,a ,b<CR>:nmap ,b ,a<CR>,a"), endless);
    assert_eq!(
        error(&mut editor, ":nmap Q :normal Q<lt>CR><CR>Q"),
        "a command calls itself without end"
    );
    for keys in ["yl99999999p", "99999999ix<Esc>", "99999999ox<Esc>", "v99999999>"] {
        assert_eq!(error(&mut editor, keys), "that count would add more than 16 MB of text");
    }
    assert!(error(&mut editor, "/\\(a<CR>").starts_with("invalid pattern"));
}

#[test]
fn an_abbreviation_expands_when_its_word_is_ended() {
    let with =
        |keys: &str| format!(":iab teh the<CR>:iab #i a.b<lt>CR>c<CR>:iab eg. teh eg.<CR>{keys}");
    check("|", &with("iteh tehx xteh (teh)teh<Esc>"), "the tehx xteh (the)th|e");
    check("|", &with("i#i eg. teh<C-]>m teh<C-v>.<Esc>"), "a.b\nc teh eg. them teh|.");
    check("t|e", &with("ah <Esc>"), "teh| ");
    check("|", &with("iteh <Esc>:iuna teh<CR>.Ateh <Esc>"), "thethe  teh| ");
    check("|a\nb", ":cab D 1d<CR>:cab D $d<CR>:D<CR>", "|a");
    assert!(error(&mut editor(), ":ab a.b c<CR>").starts_with("`a.b` cannot be an abbreviation"));
    assert_eq!(error(&mut editor(), ":ab a b<CR>:abc<CR>:una a<CR>"), "`a` is not an abbreviation");
}

#[test]
fn a_digraph_names_a_character_in_either_order() {
    check("|", "i<C-k>e'<C-k>:u<C-k>-><C-k>qz<C-k>a<Esc>!<Esc>", "éü→z|!");
    check("|a λ", "/<C-k>l*<CR>", "a |λ");
}

#[test]
fn the_pattern_of_an_ex_command_is_highlighted_while_it_is_typed() {
    for (line, matches) in [("%s/b", 1), ("'a,.+2s#a\\|b#x", 2), ("g!/a/d", 1), ("set a", 0)] {
        let mut editor = editor_on("|a b");
        press(&mut editor, &format!(":{line}"));
        assert_eq!(editor.search_matches("a b").len(), matches, "{line}");
    }
}

#[test]
fn a_search_is_counted_while_the_cursor_stays_on_its_match() {
    let mut editor = editor_on("|a b a\nb a");
    for (keys, count) in [("*", Some("[2/3]")), ("2n", Some("[1/3]")), ("l", None), ("nx", None)] {
        press(&mut editor, keys);
        assert_eq!(editor.search_count(), count, "{keys}");
    }
    press(&mut editor, "2000ia <Esc>0n");
    assert_eq!(editor.search_count(), Some("[2/>999]"));
}

#[test]
fn large_yanks_and_substitutes_are_reported_if_they_were_typed() {
    let mut editor = editor_on("|a a\na\nb");
    assert_eq!(press(&mut editor, "yj:normal yG<CR>"), []);
    assert_eq!(press(&mut editor, "yG"), [Effect::Message("3 lines yanked".to_owned())]);
    assert_eq!(
        press(&mut editor, ":%s/a/c/g<CR>"),
        [Effect::Message("3 substitutions".to_owned())]
    );
}

#[test]
fn a_pattern_past_a_limit_is_refused_with_the_cause_in_sight() {
    for (source, cause) in [
        (r"\(".repeat(1000), "groups nest more than 30 deep"),
        ("a".repeat(40_000), "it is longer than 32 KiB"),
        (format!(r"\%[{}]", "a".repeat(1000)), r"`\%[]` takes at most 30 characters"),
        (format!(r"\{}", "_".repeat(30_000)), r"`\__` is not a class"),
    ] {
        let refusal = pattern::Pattern::new(&source, false, false).unwrap_err();
        let message = format!("invalid pattern `{}…`: {cause}", &source[..60]);
        assert_eq!(refusal, command::Stop::Error(message));
    }
}
