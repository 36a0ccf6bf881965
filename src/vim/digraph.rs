//! Digraphs: two keys that name a character, as in RFC 1345.

/// A second key, the first keys that take it, and the characters that they then name.
#[rustfmt::skip]
const FAMILIES: &[(char, &str, &str)] = &[
    ('!', "aeiouAEIOU", "àèìòùÀÈÌÒÙ"),
    ('\'', "aceilnorsuyzACEILNORSUYZ", "áćéíĺńóŕśúýźÁĆÉÍĹŃÓŔŚÚÝŹ"),
    ('>', "aceghijosuwyACEGHIJOSUWY", "âĉêĝĥîĵôŝûŵŷÂĈÊĜĤÎĴÔŜÛŴŶ"),
    ('?', "ainouAINOU", "ãĩñõũÃĨÑÕŨ"),
    (':', "aeiouyAEIOUY", "äëïöüÿÄËÏÖÜŸ"),
    ('-', "adeiouADEIOU", "āðēīōūĀÐĒĪŌŪ"),
    ('(', "aeguAEGU", "ăĕğŭĂĔĞŬ"),
    ('.', "cegizCEGIZ", "ċėġıżĊĖĠİŻ"),
    (',', "cgklnrstCGKLNRST", "çģķļņŗşţÇĢĶĻŅŖŞŢ"),
    (';', "aeiuAEIU", "ąęįųĄĘĮŲ"),
    ('<', "cdelnrstzCDELNRSTZ", "čďěľňřšťžČĎĚĽŇŘŠŤŽ"),
    ('"', "ouOU", "őűŐŰ"),
    ('/', "dhloDHLO", "đħłøĐĦŁØ"),
    ('0', "uU", "ůŮ"),
    ('*', "abgdezyhiklmncoprstufxqw", "αβγδεζηθικλμνξοπρστυφχψω"),
    ('*', "ABGDEZYHIKLMNCOPRSTUFXQW", "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ"),
    ('S', "0123456789+-n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ"),
    ('s', "0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋"),
];

/// Words of two keys and their character.
const OTHERS: &str = "ssß aaå AAÅ aeæ AEÆ oeœ OEŒ thþ THÞ !I¡ ?I¿ Eu€ =e€ Pd£ Ye¥ Ct¢ SE§ PI¶ Co© Rg® TM™ \
    DG° Myµ .M· <<« >>» -N– -M— ,.… '6‘ '9’ \"6“ \"9” :9„ oo• /-† OK✓ XX✗ *1☆ *2★ 12½ 14¼ 34¾ 13⅓ 23⅔ \
    <-← ->→ -!↑ -v↓ <>↔ <=⇐ =>⇒ ==⇔ +-± *X× -:÷ !=≠ =<≤ >=≥ ?2≈ =3≡ 00∞ RT√ FA∀ TE∃ /0∅ (-∈ (C⊂ )C⊃ \
    (U∩ )U∪ AN∧ OR∨ NO¬ dP∂ DE∆ NB∇ In∫ +Z∑ *P∏ %0‰ hh─ vv│ dr┌ dl┐ ur└ ul┘ vr├ vl┤ NS\u{a0}";

pub fn all() -> impl Iterator<Item = ([char; 2], char)> {
    let families = FAMILIES.iter().flat_map(|(second, firsts, named)| {
        firsts.chars().map(|first| [first, *second]).zip(named.chars())
    });
    families.chain(OTHERS.split(' ').filter_map(|word| {
        let mut chars = word.chars();
        Some(([chars.next()?, chars.next()?], chars.next()?))
    }))
}

/// As in Vim, the keys may come in either order, and a pair that names nothing gives its second.
pub fn named(first: char, second: char) -> char {
    let find = |keys| all().find(|(own, _)| *own == keys).map(|(_, named)| named);
    find([first, second]).or_else(|| find([second, first])).unwrap_or(second)
}
