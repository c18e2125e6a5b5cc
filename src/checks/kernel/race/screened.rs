//! Decides which accesses to a buffer are worth a place in its [`History`].
//!
//! The screen sees them all. If the launch can run a second time, the history need not. It is let go while the screen
//! doubts nothing, and also once it has shown a race and become costly. A doubt about a line that has no history then
//! calls for a second run, which keeps that line. The exception is a buffer that is known to race. There a doubt is only
//! counted, if the history has already judged one of the same [`Doubt`].

use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::TimedCell;
use super::conflict::LINE;
use super::history::History;
use super::order::Clocks;
use super::owners::Owners;
use crate::checks::kernel::access::{Access, lanes_where};
use crate::checks::kernel::incident::Distance;
use crate::evidence::{Buffer, Kernel, SiteId, each_lane};

/// The accesses that are held may take this much. If they cannot be let go, also so many times what the screen takes.
const MOST_HELD: usize = 1 << 20;
const HELD_PER_SCREENED: usize = 4;
/// A history is costly once it takes so many bytes, or has looked at so many past accesses since it showed a race.
const COSTLY_BYTES: usize = 32 << 20;
const COSTLY_STEPS: u64 = 1 << 22;

/// A site, and how far its threads seem to be from those that they may race with.
type Doubt = (SiteId, Distance);

/// What a history must keep, since a run of the launch has missed doubted accesses there.
#[derive(Clone, Default)]
pub(in crate::checks) struct Needs {
    /// By the number of each line, as far as the last that is needed.
    lines: Vec<bool>,
    doubts: FxHashSet<Doubt>,
}

impl Needs {
    /// For a buffer so small that a second run would cost more than its history.
    pub fn with_all_lines(self, buffer: &Buffer) -> Self {
        Self { lines: vec![true; (buffer.size / LINE) as usize + 2], ..self }
    }

    fn has(&self, line: usize) -> bool {
        self.lines.get(line) == Some(&true)
    }

    fn add(&mut self, doubt: Doubt, line: usize) {
        self.lines.resize(self.lines.len().max(line + 1), false);
        self.lines[line] = true;
        self.doubts.insert(doubt);
    }

    pub fn join(&mut self, other: &Self) {
        self.lines.resize(self.lines.len().max(other.lines.len()), false);
        self.lines.iter_mut().zip(&other.lines).for_each(|(line, other)| *line |= other);
        self.doubts.extend(&other.doubts);
    }
}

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

/// The accesses that raised one doubt.
#[derive(Default)]
struct Tally {
    count: u64,
    /// Whether some were in lines that had a history.
    some_judged: bool,
}

pub(in crate::checks::kernel) struct ScreenedHistory {
    /// Where line 0 starts.
    start: u64,
    pub history: History,
    /// `None` if the history takes every access from now on.
    screen: Option<Screen>,
    may_let_go: bool,
    kept: Kept,
    /// What earlier runs have missed, and what this one has.
    needs: Needs,
    pub missed: Needs,
    doubts: FxHashMap<Doubt, Tally>,
    pub has_race: bool,
}

impl ScreenedHistory {
    /// There are no `needs` if the launch cannot run a second time.
    pub fn new(buffer: &Buffer, screen: Option<Screen>, needs: Option<Needs>) -> Self {
        Self {
            start: buffer.base.0 / LINE * LINE,
            history: History::new(buffer.base.0),
            may_let_go: needs.is_some() && screen.is_some(),
            screen,
            kept: Kept::All,
            needs: needs.unwrap_or_default(),
            missed: Needs::default(),
            doubts: FxHashMap::default(),
            has_race: false,
        }
    }

    /// Screens an access, and returns the lanes that are to be added to the history, which is then ready for them.
    #[inline(always)]
    pub fn sift(&mut self, access: &Access, clocks: &Clocks, kernel: &Kernel) -> u32 {
        let block = access.trace.block;
        let (is_harmless, screen_bytes) = match &mut self.screen {
            Some(Screen::ByThread(owners)) => (owners.admit(access, block, clocks), owners.bytes),
            Some(Screen::Timed(owners)) => (owners.admit(access, block, clocks), owners.bytes),
            None => (false, 0),
        };
        if is_harmless && self.kept == Kept::Nothing {
            return 0;
        }
        if is_harmless && self.doubts.is_empty() && self.needs.lines.is_empty() {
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
            Some(_) if is_harmless => [0; 3],
            Some(Screen::ByThread(owners)) => owners.lanes_in_doubt(access, clocks),
            Some(Screen::Timed(owners)) => owners.lanes_in_doubt(access, clocks),
            None => {
                self.screen = None;
                return access.mask;
            }
        };
        self.choose_lanes(access, doubted)
    }

    /// The lanes whose lines have a history. It notes what becomes of those in doubt.
    fn choose_lanes(&mut self, access: &Access, doubted: [u32; 3]) -> u32 {
        if !self.has_race {
            self.history.steps = 0;
        }
        let is_large = self.history.bytes > COSTLY_BYTES;
        if self.has_race && (is_large || self.history.steps > COSTLY_STEPS) {
            let has_served = self.needs.doubts.iter().all(|&doubt| self.is_settled(doubt));
            self.let_go(if has_served { Kept::Nothing } else { Kept::Needed });
        } else if is_large && doubted == [0; 3] && self.doubts.is_empty() {
            self.let_go(Kept::Needed);
        }

        let (site, start) = (access.record.site, self.start);
        let line = |lane: usize| ((access.address(lane) - start) / LINE) as usize;
        let kept = match self.kept {
            Kept::All => access.mask,
            Kept::Needed => lanes_where(access.mask, |lane| self.needs.has(line(lane))),
            Kept::Nothing => 0,
        };
        for (distance, lanes) in Distance::ALL.into_iter().zip(doubted).filter(|&(_, lanes)| lanes != 0) {
            let tally = self.doubts.entry((site, distance)).or_default();
            tally.count += u64::from(lanes.count_ones());
            tally.some_judged |= lanes & kept != 0;
            if lanes & !kept != 0 && !self.is_settled((site, distance)) {
                each_lane(lanes & !kept).for_each(|lane| self.missed.add((site, distance), line(lane)));
            }
        }
        kept
    }

    /// Whether further accesses that raise a doubt are only counted.
    fn is_settled(&self, doubt: Doubt) -> bool {
        self.has_race && self.doubts.get(&doubt).is_some_and(|tally| tally.some_judged)
    }

    fn let_go(&mut self, kept: Kept) {
        if kept > self.kept {
            self.kept = kept;
            self.history.retain(|line| kept == Kept::Needed && self.needs.has(line));
        }
    }

    pub fn needs_second_run(&self) -> bool {
        !self.missed.doubts.iter().all(|&doubt| self.is_settled(doubt))
    }

    /// How many accesses of each site were doubted, if the history has not seen them all.
    pub fn unjudged_counts(&self) -> impl Iterator<Item = (SiteId, u64)> {
        let is_partial = self.kept != Kept::All && self.has_race;
        self.doubts.iter().filter(move |_| is_partial).map(|(&(site, _), tally)| (site, tally.count))
    }
}
