//! Decides which accesses to a buffer are worth a place in its [`History`].
//!
//! The screen sees them all. If the launch can run a second time, the history need not. It is let go while the screen
//! doubts nothing, and also once it has shown a race and become costly. A doubt about a line that has no history then
//! calls for a second run, which keeps that line. The exception is a doubt that is no worse than the race that the
//! buffer has shown. It is only counted if it is harmless, or if the history has already judged the same [`Suspect`].

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cells::TimedCell;
use super::conflict::LINE;
use super::history::History;
use super::kinds::Doubt;
use super::needs::{KernelNeeds, Missed, Needs, Suspect};
use super::order::Clocks;
use super::owners::{DoubtedLanes, Owners};
use super::values::FirstValues;
use crate::checks::kernel::access::{Access, kind, lanes_where};
use crate::checks::kernel::incident::Distance;
use crate::evidence::{Buffer, DoubtKind, Kernel, SiteId, each_lane};
use crate::findings::TouchKind;

/// The accesses that are held may take this much. If they cannot be let go, also so many times what the screen takes.
const MOST_HELD: usize = 1 << 20;
const HELD_PER_SCREENED: usize = 4;
/// A history is costly once it takes so many bytes, or has looked at so many past accesses since it showed a race.
const COSTLY_BYTES: usize = 32 << 20;
const COSTLY_STEPS: u64 = 1 << 22;

/// For a smaller buffer, a second run would cost more than the history of all its lines.
pub(in crate::checks::kernel) const SMALL: u64 = 16 << 10;

pub(in crate::checks::kernel) enum Screen {
    ByThread(Owners),
    Timed(Owners<TimedCell>),
}

/// The lines that have a history. They only ever become fewer, so it is complete for each of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kept {
    All,
    Needed,
    Nothing,
}

/// The doubted accesses of one suspect.
#[derive(Default)]
struct Tally {
    count: u64,
    /// Whether some serious ones were in lines that had a history.
    some_judged: bool,
}

pub(in crate::checks::kernel) struct ScreenedHistory {
    /// Where line 0 starts.
    start: u64,
    is_small: bool,
    pub history: History,
    /// `None` if the history takes every access from now on.
    screen: Option<Screen>,
    /// Values are compared once a store has been doubted, or from the start if an earlier run has raised a doubt.
    compares_values: bool,
    values: Option<FirstValues>,
    /// Whether some stores came before that.
    has_unknown_values: bool,
    may_let_go: bool,
    kept: Kept,
    /// What earlier runs have shown, of the kernel and of this buffer.
    known: Arc<KernelNeeds>,
    needs: Option<Arc<Needs>>,
    missed: Missed,
    doubts: FxHashMap<Suspect, Tally>,
    has_harmless_doubts: bool,
    /// The worst race that the history has shown.
    pub shown: Option<DoubtKind>,
}

impl ScreenedHistory {
    /// Nothing is `known` if the launch cannot run a second time.
    pub fn new(buffer: &Buffer, screen: Option<Screen>, known: Option<Arc<KernelNeeds>>) -> Self {
        let (may_let_go, known) = (known.is_some() && screen.is_some(), known.unwrap_or_default());
        Self {
            start: buffer.base.0 / LINE * LINE,
            is_small: buffer.size < SMALL,
            history: History::new(buffer.base.0),
            screen,
            compares_values: known.by_buffer.contains_key(&buffer.id),
            values: None,
            may_let_go,
            kept: Kept::All,
            needs: known.by_buffer.get(&buffer.id).cloned(),
            known,
            missed: Missed::default(),
            has_harmless_doubts: false,
            has_unknown_values: false,
            doubts: FxHashMap::default(),
            shown: None,
        }
    }

    pub fn has_race(&self) -> bool {
        self.shown == Some(DoubtKind::Serious)
    }

    /// Screens an access, and returns the lanes that are to be added to the history, which is then ready for them.
    #[inline(always)]
    pub fn sift(&mut self, access: &Access, buffer: &Buffer, clocks: &Clocks, kernel: &Kernel) -> u32 {
        let (block, site, is_store) = (access.trace.block, access.record.site, kind(access.site) == TouchKind::Write);
        let agrees = is_store && self.agrees(access, buffer);
        let (doubt, screen_bytes) = match &mut self.screen {
            Some(Screen::ByThread(owners)) => (owners.admit(access, agrees, block, clocks), owners.bytes),
            Some(Screen::Timed(owners)) => (owners.admit(access, agrees, block, clocks), owners.bytes),
            None => (Doubt::SERIOUS, 0),
        };
        let is_clear = !doubt.is_raised() || !doubt.is_serious() && self.known.noted.contains(&site);
        if is_clear && self.kept == Kept::Nothing {
            return 0;
        }
        if is_clear && self.doubts.is_empty() && self.needs.is_none() && !self.is_small {
            let most = MOST_HELD + if self.may_let_go { 0 } else { HELD_PER_SCREENED * screen_bytes };
            if clocks.only_barriers() && self.history.hold(access, clocks, most) {
                return 0;
            } else if self.may_let_go {
                self.let_go(Kept::Nothing);
                return 0;
            }
        }
        self.history.catch_up(kernel, clocks);
        let doubted = match self.screen.as_ref().filter(|_| self.may_let_go) {
            Some(_) if is_clear => DoubtedLanes::default(),
            Some(Screen::ByThread(owners)) => owners.lanes_in_doubt(access, clocks),
            Some(Screen::Timed(owners)) => owners.lanes_in_doubt(access, clocks),
            None => {
                self.screen = None;
                return access.mask;
            }
        };
        self.compares_values |= is_store && !is_clear;
        self.choose_lanes(access, doubted)
    }

    /// Whether a store is known to bring the first value of each of its elements.
    #[inline(always)]
    fn agrees(&mut self, store: &Access, buffer: &Buffer) -> bool {
        self.compares_values |= self.known.noted.contains(&store.record.site);
        self.has_unknown_values |= !self.compares_values;
        self.compares_values
            && !self.has_race()
            && self.values.get_or_insert_with(|| FirstValues::new(buffer, store.site.size)).agree(store)
    }

    /// The lanes whose lines have a history. It notes what becomes of those in doubt.
    fn choose_lanes(&mut self, access: &Access, doubted: DoubtedLanes) -> u32 {
        self.has_harmless_doubts |= doubted.by_distance.iter().any(|lanes| lanes & !doubted.serious != 0);
        let settles_some = self.has_race() || self.shown.is_some() && self.has_harmless_doubts;
        if !settles_some {
            self.history.steps = 0;
        }
        let is_large = self.history.bytes > COSTLY_BYTES;
        if settles_some && (is_large || self.history.steps > COSTLY_STEPS) {
            let has_served = self.needs.as_ref().is_none_or(|needs| self.settles(needs.doubts()));
            self.let_go(if has_served { Kept::Nothing } else { Kept::Needed });
        } else if is_large && doubted.by_distance == [0; 3] && self.doubts.is_empty() {
            self.let_go(Kept::Needed);
        }

        let (site, start) = (access.record.site, self.start);
        let line = |lane: usize| (access.address(lane) - start) / LINE;
        let kept = match (self.kept, &self.needs) {
            (Kept::All, _) => access.mask,
            (Kept::Needed, Some(needs)) => lanes_where(access.mask, |lane| needs.has(line(lane))),
            _ => 0,
        };
        for (distance, lanes) in Distance::ALL.into_iter().zip(doubted.by_distance).filter(|&(_, lanes)| lanes != 0) {
            let tally = self.doubts.entry((site, distance)).or_default();
            tally.count += u64::from(lanes.count_ones());
            tally.some_judged |= lanes & doubted.serious & kept != 0;
            for (kind, chosen) in [(DoubtKind::Harmless, !doubted.serious), (DoubtKind::Serious, doubted.serious)] {
                let missed = lanes & chosen & !kept;
                if missed != 0 && !self.is_settled((site, distance), kind) {
                    self.missed.add((site, distance), kind, each_lane(missed).map(line));
                }
            }
        }
        kept
    }

    /// Whether further doubts of a kind about a suspect are only counted. For harmless ones, any note will do.
    fn is_settled(&self, suspect: Suspect, kind: DoubtKind) -> bool {
        let is_judged = || self.doubts.get(&suspect).is_some_and(|tally| tally.some_judged);
        self.shown >= Some(kind) && (kind == DoubtKind::Harmless || is_judged())
    }

    fn settles(&self, mut doubts: impl Iterator<Item = (Suspect, DoubtKind)>) -> bool {
        doubts.all(|(suspect, kind)| self.is_settled(suspect, kind))
    }

    /// Lets the screen know that all accesses so far, by so many blocks, come before all that follow.
    pub fn pass_grid_barrier(&mut self, blocks: u64) {
        match &mut self.screen {
            Some(Screen::ByThread(owners)) => owners.clear(blocks),
            Some(Screen::Timed(owners)) => owners.clear(blocks),
            None => {}
        }
        self.values = None;
    }

    fn let_go(&mut self, kept: Kept) {
        if kept > self.kept {
            self.kept = kept;
            self.history
                .retain(|line| kept == Kept::Needed && self.needs.as_ref().is_some_and(|needs| needs.has(line as u64)));
        }
    }

    /// Adds what this run has missed to the needs of the next.
    pub fn hand_on(&self, needs: &mut Needs) {
        // With their values compared from the start, doubted stores may yet prove harmless.
        let is_unsure = self.compares_values && self.has_unknown_values;
        needs.add(&self.missed, if is_unsure { DoubtKind::Harmless } else { DoubtKind::Serious });
    }

    pub fn needs_second_run(&self) -> bool {
        !self.settles(self.missed.doubts())
    }

    /// How many accesses of each site were doubted, if the history has not seen them all.
    pub fn unjudged_counts(&self) -> impl Iterator<Item = (SiteId, u64)> {
        let is_partial = self.kept != Kept::All && self.has_race();
        self.doubts.iter().filter(move |_| is_partial).map(|(&(site, _), tally)| (site, tally.count))
    }
}
