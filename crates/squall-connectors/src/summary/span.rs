//! Which records are summed up together, and when: the settings that such steps share.

use std::time::Duration;

use squall::{BoltDeclarer, Fields, TopologyBuilder, Watermarks, Windows};

use super::Summary;
use super::running::Running;
use super::windowed::Windowed;
use crate::SetupError;
use crate::settings::require_field;

/// Logs are seldom further out of order than this, and results seldom wanted sooner.
const USUAL_MAX_LAG: Duration = Duration::from_secs(30);

/// Declares a settings struct that has those of a [`Span`] besides its own. Serde cannot flatten
/// one struct into another and still refuse unknown keys.
macro_rules! with_span {
    ($(#[$meta:meta])* struct $name:ident { $($(#[$own_meta:meta])* $own:ident: $kind:ty,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        #[must_use]
        pub struct $name {
            $($(#[$own_meta])* $own: $kind,)+
            #[serde(default, deserialize_with = "crate::duration::optional")]
            window: Option<std::time::Duration>,
            #[serde(default, deserialize_with = "crate::duration::optional")]
            slide: Option<std::time::Duration>,
            #[serde(default, deserialize_with = "crate::duration::optional")]
            session: Option<std::time::Duration>,
            time: Option<String>,
            #[serde(default, deserialize_with = "crate::duration::optional")]
            max_lag: Option<std::time::Duration>,
            #[serde(default, deserialize_with = "crate::duration::optional")]
            every: Option<std::time::Duration>,
        }

        impl $name {
            /// Sums up in windows of this length, which start at its multiples since the Unix epoch.
            pub fn window(self, length: std::time::Duration) -> Self {
                Self { window: Some(length), ..self }
            }

            /// Starts a window this often, so that windows overlap.
            pub fn slide(self, slide: std::time::Duration) -> Self {
                Self { slide: Some(slide), ..self }
            }

            /// Sums up in windows that last until `gap` passes with no record of the key.
            pub fn session(self, gap: std::time::Duration) -> Self {
                Self { session: Some(gap), ..self }
            }

            /// The field with a record's own time, in milliseconds since the Unix epoch. Without
            /// it, a record's time is that of its arrival.
            pub fn time(self, field: impl Into<String>) -> Self {
                Self { time: Some(field.into()), ..self }
            }

            /// How far a record's time may be behind the latest: 30 s by default. A window waits
            /// this long past its end, and a record that is later still becomes a dead letter.
            pub fn max_lag(self, max_lag: std::time::Duration) -> Self {
                Self { max_lag: Some(max_lag), ..self }
            }

            /// With no windows, emits the results that have changed this often, besides when input ends.
            pub fn every(self, interval: std::time::Duration) -> Self {
                Self { every: Some(interval), ..self }
            }

            fn without_span($($own: $kind),+) -> Self {
                let (window, slide, session, time, max_lag, every) = Default::default();
                Self { $($own,)+ window, slide, session, time, max_lag, every }
            }

            fn span(&self) -> super::span::Span {
                let Self { window, slide, session, max_lag, every, .. } = *self;
                super::span::Span { window, slide, session, time: self.time.clone(), max_lag, every }
            }
        }
    };
}

pub(super) use with_span;

pub(super) struct Span {
    pub(super) window: Option<Duration>,
    pub(super) slide: Option<Duration>,
    pub(super) session: Option<Duration>,
    pub(super) time: Option<String>,
    pub(super) max_lag: Option<Duration>,
    pub(super) every: Option<Duration>,
}

impl Span {
    pub(super) fn has_windows(&self) -> bool {
        self.window.or(self.session).is_some()
    }

    pub(super) fn check(&self, input: &Fields) -> Result<(), SetupError> {
        let Self { window, slide, session, time, max_lag, every } = self;
        let lengths =
            [("window", window), ("slide", slide), ("session", session), ("every", every)];
        let too_short = lengths.map(|(setting, length)| {
            let applies = length.is_some_and(|length| length < Duration::from_millis(1));
            (applies, setting, "it must be at least 1ms")
        });
        let has_lag = time.is_some() && self.has_windows();
        let at_odds = [
            (window.and(*session).is_some(), "session", "set window or session, not both"),
            (slide.is_some() && window.is_none(), "slide", "it needs a window"),
            (slide > window, "slide", "it may not be longer than the window"),
            (max_lag.is_some() && !has_lag, "max_lag", "it needs time, and a window or a session"),
            (
                every.is_some() && self.has_windows(),
                "every",
                "a window is emitted when it closes; for windows that overlap, set slide",
            ),
        ];
        match too_short.into_iter().chain(at_odds).find(|(applies, ..)| *applies) {
            Some((_, setting, why)) => Err(SetupError::in_setting(setting, why)),
            None => time.iter().try_for_each(|time| require_field(input, "time", time)),
        }
    }

    /// Adds the bolt, with all but its default stream. The span must have passed `check`.
    pub(super) fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        key: Fields,
        summary: impl Summary,
    ) -> BoltDeclarer<'b> {
        let (time, own_key) = (self.time.clone(), key.clone());
        let bolt = match self.windows(&key) {
            Some(windows) => {
                let bolt = move || Windowed::new(summary.clone(), own_key.clone(), time.clone());
                builder.set_windowed_bolt(id, windows, bolt, parallelism)
            }
            None => {
                let bolt = move || Running::new(summary.clone(), own_key.clone(), time.clone());
                builder.set_basic_bolt(id, bolt, parallelism)
            }
        };
        let bolt = bolt.keyed_by(key).dead_letters();
        match (self.watermarks(), self.every) {
            (Some(watermarks), _) => bolt.needs_watermarks(watermarks),
            (None, Some(interval)) => bolt.tick_every(interval),
            (None, None) => bolt,
        }
    }

    fn windows(&self, key: &Fields) -> Option<Windows> {
        let mut windows = match self.window {
            Some(length) => Windows::sliding(length, self.slide.unwrap_or(length)),
            None => Windows::session(self.session?),
        };
        if let Some(field) = &self.time {
            windows = windows.event_time(field);
        }
        Some(if key.is_empty() { windows } else { windows.per_key(key) })
    }

    /// If live input is silent for a window's length and the lag, every open window is over.
    fn watermarks(&self) -> Option<Watermarks> {
        let (length, max_lag) =
            (self.window.or(self.session)?, self.max_lag.unwrap_or(USUAL_MAX_LAG));
        let watermarks = Watermarks::from_field(self.time.as_ref()?);
        Some(watermarks.max_lag(max_lag).idle_after(length.saturating_add(max_lag)))
    }
}
