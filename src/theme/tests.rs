use super::catalog::BUILT_IN;
use super::*;
use crate::config::{Diagnostic, Layers, ThemeChoice};

const BLACK: Rgb = Rgb([0; 3]);
const WHITE: Rgb = Rgb([255; 3]);

/// A user's folder of themes, and what has been reported of it.
struct Setup {
    themes: Themes,
    problems: Vec<Diagnostic>,
    _folder: tempfile::TempDir,
}

fn setup(choice: ThemeChoice, colors: Colors, files: &[(&str, &str)]) -> Setup {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("themes")).unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(format!("themes/{name}.toml")), text).unwrap();
    }
    let mut problems = Vec::new();
    let themes = Themes::new(&Layers::of_user(folder.path()), Some(choice), colors, &mut problems);
    Setup { themes, problems, _folder: folder }
}

fn load(name: &str, colors: Colors, files: &[(&str, &str)]) -> (Theme, Vec<String>) {
    let Setup { themes, problems, .. } = setup(ThemeChoice::One(name.into()), colors, files);
    let brief = |it: Diagnostic| format!("{}: {}", it.line.unwrap_or(0), it.message);
    (themes.current().clone(), problems.into_iter().map(brief).collect())
}

fn built_in(name: &str, colors: Colors) -> Theme {
    let (theme, problems) = load(name, colors, &[]);
    assert_eq!(problems, [""; 0], "in {name}");
    theme
}

fn colors_of(theme: &Theme) -> impl Iterator<Item = Color> {
    let (foreground, background) = (Some(SgrColor::Rgb(200, 9, 9)), Some(SgrColor::Indexed(120)));
    let output = Look::default().with_sgr(Sgr { foreground, background, ..Sgr::default() });
    let looks = Token::ALL.iter().map(|token| Look::from(*token)).chain([output]);
    looks.map(|look| theme.style(look)).flat_map(|style| [style.fg, style.bg]).flatten()
}

#[test]
fn the_default_theme_names_every_token_and_the_manual_every_theme() {
    let table: toml::Table = BUILT_IN[0].1.parse().unwrap();
    for token in Token::ALL {
        let (section, key) = token.name().split_once('.').unwrap();
        assert!(table[section].get(key).is_some(), "{} is missing", token.name());
    }
    let manual = include_str!("../../docs/themes.md");
    let undocumented = BUILT_IN.iter().filter(|(name, _)| !manual.contains(&format!("`{name}`")));
    assert_eq!(undocumented.count(), 0);
}

#[test]
fn every_file_in_the_source_is_built_in() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/themes")).unwrap();
    assert_eq!(files.count(), BUILT_IN.len());
}

#[test]
fn tints_wait_for_the_terminals_background_and_one_theme_has_none() {
    let added = |themes: &Themes| themes.current().style(Token::DiffAdded);
    let Setup { mut themes, mut problems, .. } =
        setup(ThemeChoice::One("default".into()), Colors::True, &[]);
    assert_eq!(added(&themes), Style::new().fg(Color::Indexed(2)));
    themes.set_background(BLACK, &mut problems);
    assert_eq!(added(&themes), Style::new().bg(Color::Rgb(9, 28, 14)));
    themes.set_background(WHITE, &mut problems);
    assert_eq!(added(&themes), Style::new().bg(Color::Rgb(223, 242, 228)));

    themes.choose("terminal", &mut problems).unwrap();
    for style in Token::ALL.iter().map(|token| themes.current().style(*token)) {
        assert!(matches!(style.fg, None | Some(Color::Reset | Color::Indexed(1..=6))));
        assert!(matches!(style.bg, None | Some(Color::Reset)));
    }
}

/// WCAG 2 asks 4.5 of text, and 3 of large text and of what is not text.
#[test]
fn every_theme_with_colours_of_its_own_is_legible() {
    use Token::*;
    let code = Token::ALL.iter().filter(|token| token.name().starts_with("syntax."));
    let code: Vec<_> = code.copied().chain([Text]).collect();
    let (mut shades, mut faults) = (Vec::new(), Vec::new());
    for ((name, _), colors) in
        BUILT_IN[2..].iter().flat_map(|theme| [(theme, Colors::True), (theme, Colors::Ansi256)])
    {
        let theme = built_in(name, colors);
        shades.push(theme.is_dark().unwrap());
        // Rounding to 256 colours may cost a little.
        let slack = if colors == Colors::True { 1.0 } else { 0.8 };
        let mut check = |token: Token, on: Token, least: f64| {
            let style = theme.style(Look::from(Text).with(on).with(token));
            let [fg, bg] = [style.fg, style.bg].map(|color| Rgb::of(color.unwrap()).unwrap());
            if fg.contrast(bg) < least * slack {
                let contrast = fg.contrast(bg);
                faults.push(format!("{name} {colors:?}: {token:?} on {on:?} is {contrast:.2}"));
            }
        };
        for &token in Token::ALL {
            let least = match token {
                Separator | Border => 1.5,
                Decoration | LineNumber | FileLineNumber => 3.0,
                _ => 4.5,
            };
            check(token, Text, least);
        }
        for (tokens, grounds, least) in [
            (&code[..], &[DiffAdded, DiffRemoved, CursorLine][..], 4.0),
            (&code, &[DiffAddedWord, DiffRemovedWord, Selection], 3.0),
            (&[Muted, Warning, Error, Accent], &[StatusLine], 4.5),
            (&[Text, Muted, PickerMatch], &[PickerSelection], 3.0),
        ] {
            for &on in grounds {
                tokens.iter().for_each(|&token| check(token, on, least));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
    assert!([true, false].iter().all(|shade| shades.iter().filter(|it| *it == shade).count() >= 6));
}

#[test]
fn no_theme_sends_a_colour_that_the_terminal_lacks() {
    for (name, _) in BUILT_IN {
        let indexed = |color| matches!(color, Color::Reset | Color::Indexed(_));
        assert!(colors_of(&built_in(name, Colors::Ansi256)).all(indexed), "{name}");
        let basic = |color| matches!(color, Color::Reset | Color::Indexed(..16));
        assert!(colors_of(&built_in(name, Colors::Ansi16)).all(basic), "{name}");
        assert_eq!(colors_of(&built_in(name, Colors::Off)).count(), 0, "{name}");
    }
}

#[test]
fn what_must_stand_out_does_so_with_any_number_of_colours() {
    use Token::*;
    for colors in [Colors::Off, Colors::Ansi16, Colors::Ansi256, Colors::True] {
        for (name, _) in BUILT_IN {
            let theme = built_in(name, colors);
            let style = |token| theme.style(Look::from(Text).with(token));
            for token in [Selection, SearchMatch, PickerSelection, DiffAddedWord, TabCurrent] {
                assert_ne!(style(token), style(Text), "{token:?} in {name} with {colors:?}");
            }
            assert!(colors == Colors::Off || style(DiffAdded) != style(DiffRemoved), "{name}");
        }
    }
}

#[test]
fn colours_are_rounded_to_the_nearest_of_256_and_by_hue_to_16() {
    for index in 16..=255 {
        let exact = Color::from(Rgb::of(Color::Indexed(index)).unwrap());
        assert_eq!(Colors::Ansi256.nearest(exact), Some(Color::Indexed(index)));
    }
    let hues = [0xf29097, 0x356d24, 0xe5c884, 0x285ea8, 0x883f93, 0x0b6b6c, 0x777788];
    let nearest = hues.map(|rgb| Colors::Ansi16.nearest(Color::from_u32(rgb)));
    assert_eq!(nearest[..6], [1, 2, 3, 4, 5, 6].map(|index| Some(Color::Indexed(index))));
    assert_eq!(nearest[6], None);
}

#[test]
fn the_environment_says_how_many_colours_there_are() {
    for (environment, colors) in [
        ("TERM=xterm-256color COLORTERM=truecolor NO_COLOR=1", Colors::Off),
        ("TERM=dumb", Colors::Off),
        ("TERM=linux", Colors::Ansi16),
        ("TERM=tmux-256color NO_COLOR=", Colors::Ansi256),
        ("TERM=screen COLORTERM=24bit", Colors::True),
        ("TERM=xterm-kitty", Colors::True),
    ] {
        let variable = |name: &str| {
            let mut pairs = environment.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into()).unwrap_or_default()
        };
        assert_eq!(Colors::detect(variable), colors, "{environment}");
    }
}

#[test]
fn a_users_file_replaces_only_the_tokens_that_it_names() {
    let file = "\u{feff}[ui]\r\naccent = { fg = \"#FF8000\", bg = 236, italic = true }\r\n\
                title = \"Bright Blue\"\r\n";
    let (theme, problems) = load("default", Colors::True, &[("default", file)]);
    assert_eq!(problems, [""; 0]);
    let accent = Style::new().fg(Color::Rgb(255, 128, 0)).bg(Color::Indexed(236)).italic();
    assert_eq!(theme.style(Token::Accent), accent);
    assert_eq!(theme.style(Token::Title), Style::new().fg(Color::Indexed(12)));
    assert_eq!(theme.style(Token::Error), Style::new().fg(Color::Indexed(1)));
}

#[test]
fn a_palette_recolours_inherited_styles_and_what_commands_print() {
    let file =
        "inherits = 'dawn'\npalette = { red = 'minus', minus = '#800000', base = '#ffffff' }";
    let (theme, problems) = load("mine", Colors::True, &[("mine", file)]);
    assert_eq!(problems, [""; 0]);
    let red = Sgr { foreground: Some(SgrColor::Indexed(9)), ..Sgr::default() };
    for look in [Token::Error.into(), Look::default().with_sgr(red)] {
        assert_eq!(theme.style(look).fg, Some(Color::Rgb(128, 0, 0)));
    }
    assert_eq!(theme.style(Token::DiffRemoved).bg, Some(Color::Rgb(237, 219, 219)));
}

#[test]
fn a_bad_entry_is_reported_and_costs_only_itself() {
    let file = "[ui]\nacent = 'red'\ntitle = 'gren'\nmuted = { blod = true }\nborder = 300\n\
                accent = 'red'\ntab = 'red/200'\n[markdwn]\n[palette]\na = 'a'";
    let (theme, problems) = load("mine", Colors::True, &[("mine", file)]);
    let expected = [
        "2: unknown key `acent`; did you mean `accent`?",
        "3: `gren` is not a colour; did you mean `green`?",
        "4: unknown key `blod`; did you mean `bold`?",
        "5: `300` is not a colour; use a name such as \"red\", 0 to 255, or \"#rrggbb\"",
        "7: `red/200` is not a solid colour over 0 to 100 percent",
        "8: unknown key `markdwn`; did you mean `markdown`?",
        "10: `a` is not a colour; its entry in the palette is wrong, or leads back to itself",
    ];
    assert_eq!(problems, expected);
    assert_eq!(theme.style(Token::Title), Style::new().bold());
    assert_eq!(theme.style(Token::Accent), Style::new().fg(Color::Indexed(1)));
}

#[test]
fn a_theme_that_cannot_be_read_gives_way_to_the_default() {
    let files = [
        ("broken", "\n[ui\n"),
        ("dusk", "[ui\n"),
        ("orphan", "inherits = 'gone'"),
        ("loop", "inherits = 'loop'"),
    ];
    for (name, problem) in [
        ("broken", "2: "),
        ("orphan", "1: there is no theme `gone`; the themes are default, "),
        ("loop", "1: `loop` inherits from itself"),
        ("dusc", "0: there is no theme `dusc`; did you mean `dusk`?"),
        ("../themes/loop", "0: there is no theme"),
    ] {
        let (theme, problems) = load(name, Colors::True, &files);
        assert!(problems.len() == 1 && problems[0].starts_with(problem), "{problems:?}");
        assert_eq!(theme.styles, built_in("default", Colors::True).styles);
    }
    let (theme, problems) = load("dusk", Colors::True, &files);
    assert_eq!((theme.styles, problems.len()), (built_in("dusk", Colors::True).styles, 1));
}

#[test]
fn the_background_picks_one_of_a_pair_and_a_choice_replaces_only_that() {
    let pair = |dark: &str, light: &str| ThemeChoice::ByBackground {
        dark: dark.into(),
        light: light.into(),
    };
    let Setup { mut themes, mut problems, .. } = setup(pair("dusk", "dawn"), Colors::True, &[]);
    themes.set_background(Rgb([250, 240, 200]), &mut problems);
    assert_eq!((themes.chosen(), themes.current().is_dark()), ("dawn", Some(false)));
    assert_eq!(themes.choose("frost", &mut problems), Ok(pair("dusk", "frost")));
    themes.set_background(Rgb([0, 40, 160]), &mut problems);
    assert_eq!((themes.chosen(), themes.current().is_dark()), ("dusk", Some(true)));
}
