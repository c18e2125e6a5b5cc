//! The walk-through of `pitfalls demo`, a screenful at a time.

use super::scenario::{fix, outcome, results, source};
use super::{Block, Listing, Table, on, picture};
use crate::findings::{Comparison, DeviceName};

/// What is shown at one press of a key.
pub struct Slide<'a> {
    /// What the key will do: "run it".
    pub cue: &'static str,
    pub blocks: Vec<Block<'a>>,
}

/// Code, prediction, result, why, fix, and the result again. `question` asks for the prediction.
pub fn lesson<'a>(scenario: &'a Comparison, heading: String, question: &str, device: &DeviceName) -> Vec<Slide<'a>> {
    let Comparison { buggy, fixed, .. } = scenario;
    let slide = |cue, blocks| Slide { cue, blocks };
    // The scenario's name and title would give the answer away, so they wait for the diagnosis.
    let code = vec![
        Block::Title(heading, "read it, and make a prediction".into()),
        Block::Listing(Listing::of(source(buggy))),
        Block::Outcome(super::Tone::Notable, "Predict", question.into()),
    ];
    let result = vec![Block::Heading(format!("Run {}", on(device))), Block::Table(results(&[buggy], false))];
    let first = buggy.diagnosis.findings.first();
    let title = Block::Title(buggy.name.clone(), scenario.title.clone());
    let why = std::iter::once(title).chain(first.map(|finding| Block::Finding(finding, buggy))).collect();
    let pictures = first.into_iter().flat_map(|finding| picture::explaining(finding, &buggy.diagnosis.account));
    let evidence = pictures.map(Block::Picture).chain([Block::Prose(scenario.lesson.clone())]).collect();
    let again = vec![
        Block::Heading("Run again, with the fix".into()),
        Block::Table(results(&[buggy, fixed], true)),
        outcome(scenario, device),
    ];
    let slides = [
        slide("see the next program", code),
        slide("run it", result),
        slide("see why", why),
        slide("look closer", evidence),
        slide("fix it", fix(source(buggy), source(fixed))),
        slide("run it again", again),
    ];
    slides.into_iter().filter(|slide| !slide.blocks.is_empty()).collect()
}

/// The scenarios of a tour, side by side.
pub fn recap(scenarios: &[Comparison]) -> Slide<'static> {
    let rows = scenarios.iter().map(|scenario| {
        let told = scenario.buggy.diagnosis.cuda_errors.first().map_or("no error", |returned| &returned.error);
        vec![scenario.buggy.name.as_str().into(), scenario.title.as_str().into(), told.into()]
    });
    let blocks = vec![
        Block::Title("Recap".into(), "one wrong answer, a different cause each time".into()),
        Block::Table(Table::new(["scenario", "the cause", "calls returned"], rows)),
        Block::Aside("More mistakes: `pitfalls list`. Your own program: `pitfalls check main.cu`.".into()),
    ];
    Slide { cue: "sum up", blocks }
}
