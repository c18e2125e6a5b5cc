//! Small pieces of wording, and making other people's text safe to show.

/// The most characters shown of any one line.
const LONGEST_LINE: usize = 600;

/// One line that cannot move a terminal's cursor, restyle it or reorder what it shows.
pub fn printable(text: &str) -> String {
    let mut shown = String::new();
    for (index, character) in text.chars().enumerate() {
        match character {
            _ if index == LONGEST_LINE => return shown + "…",
            '\t' => shown.push_str("    "),
            '\u{feff}' => {}
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(character.escape_default()),
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// Cuts prose at its backticks, giving each piece and whether it is code.
pub fn pieces(prose: &str) -> impl Iterator<Item = (&str, bool)> {
    prose.split('`').zip([false, true].into_iter().cycle())
}

/// "65,536".
pub fn number(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// "1 element", "2 elements".
pub fn amount(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_shown_and_not_obeyed() {
        assert_eq!(printable("\u{feff}é\x1b[2J\r\n\u{9b}\u{202e}"), r"é\u{1b}[2J\r\n\u{9b}\u{202e}");
    }

    #[test]
    fn amounts_are_grouped_and_agree_with_their_nouns() {
        assert_eq!([1, 999, 1_000_024].map(|count| amount(count, "byte")), ["1 byte", "999 bytes", "1,000,024 bytes"]);
    }
}
