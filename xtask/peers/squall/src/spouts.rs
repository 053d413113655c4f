//! Squall's spouts, which show their progress to the harness. None ends: stopped, it waits.

use std::time::{Duration, Instant};

use squall::{Component, Failure, Next, Spout, SpoutOutputCollector, State};

use super::events;
use super::probe::{self, Gauge};

type Emitter = SpoutOutputCollector<()>;

struct Source {
    emitted: u64,
    acked: u64,
    gauge: &'static Gauge,
}

impl Default for Source {
    fn default() -> Self {
        Self { emitted: 0, acked: 0, gauge: Gauge::of_source() }
    }
}

impl Source {
    #[inline]
    fn emitted(&mut self) -> Result<Next, Failure> {
        self.emitted += 1;
        self.gauge.show([self.emitted]);
        Ok(Next::More)
    }

    #[inline]
    fn acked(&mut self) -> Result<(), Failure> {
        self.acked += 1;
        self.gauge.show([self.emitted, self.acked]);
        Ok(())
    }
}

/// The text's lines, round and round.
pub(super) struct Lines {
    all: &'static [&'static str],
    at: usize,
    source: Source,
}

impl Lines {
    pub(super) fn new(all: &'static [&'static str]) -> Self {
        Self { all, at: 0, source: Source::default() }
    }

    #[inline]
    fn next_line(&mut self) -> &'static str {
        let line = self.all[self.at];
        self.at = if self.at + 1 == self.all.len() { 0 } else { self.at + 1 };
        line
    }
}

impl Component for Lines {}

impl Spout for Lines {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut Emitter) -> Result<Next, Failure> {
        if probe::is_stopped() {
            return Ok(Next::Wait);
        }
        out.emit((self.next_line(),), ())?;
        self.source.emitted()
    }

    fn ack(&mut self, (): ()) -> Result<(), Failure> {
        self.source.acked()
    }
}

/// Lines on a fixed schedule, in nanoseconds from `origin`. A late one does not move the next.
pub(super) struct Paced {
    lines: Lines,
    origin: Instant,
    interval: u64,
    due: Option<u64>,
}

impl Paced {
    pub(super) fn new(all: &'static [&'static str], origin: Instant, interval: u64) -> Self {
        Self { lines: Lines::new(all), origin, interval, due: None }
    }
}

impl Component for Paced {}

impl Spout for Paced {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut Emitter) -> Result<Next, Failure> {
        if probe::is_stopped() {
            return Ok(Next::Wait);
        }
        let now = self.origin.elapsed().as_nanos() as u64;
        let due = self.due.get_or_insert(now);
        if now >= *due {
            out.emit((self.lines.next_line(), *due as i64), ())?;
            self.lines.source.emitted()?;
            *due += self.interval;
        }
        Ok(if *due > now { Next::After(Duration::from_nanos(*due - now)) } else { Next::More })
    }

    fn ack(&mut self, (): ()) -> Result<(), Failure> {
        self.lines.source.acked()
    }
}

#[derive(Default)]
pub(super) struct Numbers(Source);

impl Component for Numbers {}

impl Spout for Numbers {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut Emitter) -> Result<Next, Failure> {
        if probe::is_stopped() {
            return Ok(Next::Wait);
        }
        out.emit((self.0.emitted as i64,), None)?;
        self.0.emitted()
    }
}

#[derive(Default)]
pub(super) struct Events(Source);

impl Component for Events {}

impl Spout for Events {
    type MessageId = ();

    fn state(&mut self, state: &mut State) {
        state.value("emitted", &mut self.0.emitted);
    }

    fn next_tuple(&mut self, out: &mut Emitter) -> Result<Next, Failure> {
        let event = self.0.emitted;
        if probe::is_stopped() && events::may_stop_before(event) {
            return Ok(Next::Wait);
        }
        let (key, time, amount) = (events::key(event), events::time(event), events::amount(event));
        out.emit((key as i64, time as i64, amount as i64), None)?;
        self.0.emitted()
    }
}
