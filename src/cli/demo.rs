use std::io::{self, IsTerminal};
use std::process::ExitCode;

use colored::Colorize;
use console::{Key, Term};

use super::{DeviceOptions, Error, output};
use crate::findings::{Report, Subject, Variant};
use crate::report::page::slides::{self, Puzzle, Slide};
use crate::report::{Verdict, terminal};
use crate::scenario::{Scenario, TOUR};

/// Walk a class through a mistake, a key press at a time
#[derive(clap::Args)]
#[command(after_help = "\
Any key goes on, and q stops. When input or output is not a terminal, it runs straight through.

Examples:
  pitfalls demo
  pitfalls demo race-global")]
pub(super) struct Args {
    /// Scenarios, by name or path; with none, five causes of the same wrong answer
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    device: DeviceOptions,
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    let names = if args.names.is_empty() { TOUR.into() } else { Vec::from_iter(args.names.iter().map(String::as_str)) };
    let scenarios = names.into_iter().map(Scenario::find).collect::<Result<Vec<_>, _>>()?;
    // Everything runs before the first slide, so that nothing fails or stalls in front of a class.
    let (device, comparisons) = args.device.runner().compare(&scenarios)?;

    let mut deck = Vec::new();
    for (index, (scenario, comparison)) in scenarios.iter().zip(&comparisons).enumerate() {
        let heading = match scenarios.len() {
            1 => "A program".into(),
            all => format!("Program {} of {all}", index + 1),
        };
        let puzzle =
            Puzzle { heading, question: &scenario.question, scaffolding: scenario.scaffolding(Variant::Buggy) };
        deck.extend(slides::lesson(puzzle, comparison, &device));
    }
    deck.extend((scenarios.len() > 1).then(|| slides::recap(&comparisons)));
    present(&deck)?;
    Ok(Verdict::of(&Report { device, subject: Subject::Scenarios(comparisons) }).into())
}

fn present(deck: &[Slide]) -> Result<(), output::Error> {
    let screen = Term::stdout();
    let paced = screen.is_term() && io::stdin().is_terminal();
    let height = if paced { usize::from(screen.size().0).saturating_sub(1).max(1) } else { usize::MAX };
    for (index, slide) in deck.iter().enumerate() {
        let text = terminal::draw(&slide.blocks) + "\n";
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        // A slide taller than the screen comes in parts, so that its top is seen before it scrolls away.
        let parts = (lines.len() - 1).div_ceil(height).max(1);
        for (part, lines) in lines.chunks(lines.len().div_ceil(parts)).enumerate() {
            let cue = if part == 0 { slide.cue } else { "read on" };
            if paced && (index, part) != (0, 0) && !goes_on(&screen, cue).map_err(output::Error::Stdout)? {
                return Ok(());
            }
            output::print(|out| out.write_all(lines.concat().as_bytes()))?;
        }
    }
    Ok(())
}

/// Waits for a key. The terminal is raw only meanwhile, and Ctrl-C then arrives as a key.
fn goes_on(screen: &Term, cue: &str) -> io::Result<bool> {
    screen.write_str(&format!(" Press a key to {cue}, or q to stop ").reversed().to_string())?;
    let key = screen.read_key_raw()?;
    screen.clear_line()?;
    Ok(!matches!(key, Key::Char('q' | 'Q' | '\x04') | Key::Escape | Key::CtrlC))
}
