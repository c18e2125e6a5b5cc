//! Decides which accesses to a buffer are worth a place in its [`History`].
//!
//! The screen sees them all. If the launch can run a second time, the history need not: it is let go while the screen
//! doubts nothing, and cut down once it is large and has shown a race. A doubt about a line that has no history then
//! calls for a second run, which keeps that line. The exception is a buffer that is known to race. There a doubt is only
//! counted, if the history has already judged doubted accesses of the same site.

use rustc_hash::FxHashMap;

use super::cells::TimedCell;
use super::conflict::LINE;
use super::history::History;
use super::order::Clocks;
use super::owners::Owners;
use crate::checks::kernel::access::{Access, lanes_where};
use crate::evidence::{Buffer, Kernel, SiteId, each_lane};

/// The accesses that are held may take this much. If they cannot be let go, also so many times what the screen takes.
const MOST_HELD: usize = 1 << 20;
const HELD_PER_SCREENED: usize = 4;
/// A history is cut down from this size on, if it can be.
const LARGE_HISTORY: usize = 32 << 20;

/// Some of the lines of a buffer, by their numbers in its history.
#[derive(Clone, Default)]
pub(in crate::checks) struct LineSet(Vec<bool>);

impl LineSet {
    fn has(&self, line: usize) -> bool {
        self.0.get(line) == Some(&true)
    }

    fn set(&mut self, line: usize, is_member: bool) {
        self.0.resize(self.0.len().max(line + 1), false);
        self.0[line] = is_member;
    }
}

pub(in crate::checks::kernel) enum Screen {
    ByThread(Owners),
    Timed(Owners<TimedCell>),
}

/// What has become of the doubted accesses of one site.
#[derive(Default)]
struct Doubts {
    count: u64,
    /// Whether some were in lines that have a history, and whether some were not.
    some_judged: bool,
    some_missed: bool,
}

pub(in crate::checks::kernel) struct ScreenedHistory {
    /// Where line 0 starts.
    start: u64,
    pub history: History,
    /// `None` if the history takes every access from now on.
    screen: Option<Screen>,
    may_let_go: bool,
    /// The lines that have a history, if not all do. It is complete for each of them.
    kept: Option<LineSet>,
    /// The lines in which a doubted access was missed, by an earlier run or by this one.
    pub needed: LineSet,
    doubts: FxHashMap<SiteId, Doubts>,
    pub has_race: bool,
}

impl ScreenedHistory {
    /// `needed` is `None` if the launch cannot run a second time.
    pub fn new(buffer: &Buffer, screen: Option<Screen>, needed: Option<LineSet>) -> Self {
        Self {
            start: buffer.base.0 / LINE * LINE,
            history: History::new(buffer.base.0),
            may_let_go: needed.is_some() && screen.is_some(),
            screen,
            kept: None,
            needed: needed.unwrap_or_default(),
            doubts: FxHashMap::default(),
            has_race: false,
        }
    }

    /// Screens an access, and returns the lanes that are to be added to the history, which is then ready for them.
    #[inline(always)]
    pub fn sift(&mut self, access: &Access, clocks: &Clocks, kernel: &Kernel) -> u32 {
        let (doubted, screen_bytes) = match &mut self.screen {
            Some(Screen::ByThread(owners)) => (owners.doubt(access, clocks), owners.bytes),
            Some(Screen::Timed(owners)) => (owners.doubt(access, clocks), owners.bytes),
            None => (access.mask, 0),
        };
        if doubted == 0 && self.doubts.is_empty() && self.needed.0.is_empty() {
            let most = MOST_HELD + if self.may_let_go { 0 } else { HELD_PER_SCREENED * screen_bytes };
            if self.kept.is_some() || clocks.only_barriers() && self.history.hold(access, clocks, most) {
                return 0;
            } else if self.may_let_go {
                self.history.clear();
                self.cut_down();
                return 0;
            }
        }
        self.history.catch_up(kernel, clocks);
        if self.may_let_go {
            self.choose_lanes(access, doubted)
        } else {
            self.screen = None;
            access.mask
        }
    }

    /// The lanes whose lines have a history. It notes what becomes of those in doubt.
    fn choose_lanes(&mut self, access: &Access, doubted: u32) -> u32 {
        let is_spare = doubted == 0 && self.doubts.is_empty() && self.kept.is_none();
        if self.history.bytes > LARGE_HISTORY && (self.has_race || is_spare) {
            self.cut_down();
        }
        let line = |lane: usize| ((access.address(lane) - self.start) / LINE) as usize;
        let kept = self.kept.as_ref().map_or(access.mask, |kept| lanes_where(access.mask, |lane| kept.has(line(lane))));
        if doubted != 0 {
            let doubts = self.doubts.entry(access.record.site).or_default();
            doubts.count += u64::from(doubted.count_ones());
            doubts.some_judged |= doubted & kept != 0;
            if doubted & !kept != 0 && !(self.has_race && doubts.some_judged) {
                doubts.some_missed = true;
                each_lane(doubted & !kept).for_each(|lane| self.needed.set(line(lane), true));
            }
        }
        kept
    }

    /// Forgets the lines that are not needed. With a race, it keeps half of the lines, and the needed ones first.
    #[cold]
    fn cut_down(&mut self) {
        let mut lines: Vec<_> = self.history.lines().collect();
        lines.sort_by_key(|&line| (!self.needed.has(line), line));
        let staying =
            if self.has_race { lines.len() / 2 } else { lines.partition_point(|&line| self.needed.has(line)) };
        let kept = self.kept.get_or_insert_with(|| self.needed.clone());
        lines.iter().enumerate().for_each(|(rank, &line)| kept.set(line, rank < staying));
        self.history.retain(|line| kept.has(line));
    }

    pub fn needs_second_run(&self) -> bool {
        self.doubts.values().any(|doubts| doubts.some_missed && !(self.has_race && doubts.some_judged))
    }

    /// How many accesses of each site were doubted, if the history has not seen them all.
    pub fn unjudged_counts(&self) -> impl Iterator<Item = (SiteId, u64)> {
        self.doubts.iter().filter(|_| self.kept.is_some() && self.has_race).map(|(&site, doubts)| (site, doubts.count))
    }
}
