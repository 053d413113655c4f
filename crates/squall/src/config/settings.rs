//! Configuration parsed once into types.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Config, keys, secrets};
use crate::component::{Retries, Watermarks};
use crate::tuple::Value;

/// What the engine needs of a [`Config`], with defaults filled in.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) message_timeout: Duration,
    pub(crate) timeouts_enabled: bool,
    pub(crate) acking: bool,
    pub(crate) max_spout_pending: Option<usize>,
    pub(crate) tick_interval: Option<Duration>,
    pub(crate) tasks: Option<usize>,
    pub(crate) max_task_parallelism: Option<usize>,
    pub(crate) debug: bool,
    pub(crate) queue_bytes: Option<usize>,
    pub(crate) cycle_bytes: usize,
    pub(crate) max_restarts: usize,
    pub(crate) state_location: Option<String>,
    pub(crate) checkpoints: bool,
    pub(crate) checkpoint_interval: Duration,
    pub(crate) checkpoint_fallback: bool,
    dropped_state: Vec<String>,
    pub(crate) transaction_retries: usize,
    pub(crate) retries: Option<Retries>,
    pub(crate) watermarks: Option<Watermarks>,
    pub(crate) shell: ShellSettings,
}

/// What only spouts and bolts in child processes need.
#[derive(Clone, Debug)]
pub(crate) struct ShellSettings {
    pub(crate) environment: BTreeMap<String, String>,
    pub(crate) timeout: Duration,
    pub(crate) start_timeout: Duration,
    /// How long Storm's supervisor waits between `SIGTERM` and `SIGKILL`.
    pub(crate) grace: Duration,
    pub(crate) max_pending: Option<usize>,
    pub(crate) strict_turns: bool,
}

impl Settings {
    /// A value that is not valid adds a problem and leaves its default.
    pub(crate) fn parse(config: &Config, problems: &mut Vec<String>) -> Self {
        let mut reader = Reader { config, problems };
        let (second, millisecond) = (Duration::from_secs(1), Duration::from_millis(1));
        // A local run has one worker whatever is asked for, but a wrong value is still wrong.
        reader.count(keys::WORKERS, 1);
        let tick_secs = reader.duration(keys::TICK_SECS, second);
        let acking = reader.count(keys::ACKER_EXECUTORS, 0) != Some(0);
        let checkpoints = reader.flag(keys::CHECKPOINTS).unwrap_or(false);
        Self {
            message_timeout: reader.duration(keys::MESSAGE_TIMEOUT, second).unwrap_or(30 * second),
            timeouts_enabled: reader.flag(keys::ENABLE_TIMEOUTS).unwrap_or(true),
            acking,
            max_spout_pending: reader.count(keys::MAX_SPOUT_PENDING, 0).filter(|most| *most > 0),
            tick_interval: reader.duration(keys::TICK_MS, millisecond).or(tick_secs),
            tasks: reader.count(keys::TASKS, 1),
            max_task_parallelism: reader.count(keys::MAX_TASK_PARALLELISM, 1),
            debug: reader.flag(keys::DEBUG).unwrap_or(false),
            queue_bytes: reader.count(keys::QUEUE_BYTES, 1),
            cycle_bytes: reader.count(keys::CYCLE_BYTES, 1).unwrap_or(64 << 20),
            max_restarts: reader.count(keys::MAX_RESTARTS, 0).unwrap_or(10),
            state_location: reader.text(keys::STATE_LOCATION),
            checkpoints,
            checkpoint_interval: reader
                .duration(keys::CHECKPOINT_INTERVAL_MS, millisecond)
                .unwrap_or(second),
            checkpoint_fallback: reader.flag(keys::CHECKPOINT_FALLBACK).unwrap_or(false),
            dropped_state: reader.texts(keys::DROP_STATE).unwrap_or_default(),
            transaction_retries: reader.count(keys::TRANSACTION_RETRIES, 0).unwrap_or(10),
            retries: reader.retries().filter(|r| !r.is_default || (acking && !checkpoints)),
            watermarks: reader.watermarks(),
            shell: reader.shell(),
        }
    }

    /// Whether the user has agreed to lose the state at `path`, which is `component/name`.
    pub(crate) fn may_drop_state(&self, path: &str) -> bool {
        let mut rests = self.dropped_state.iter().filter_map(|dropped| path.strip_prefix(dropped));
        rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// A warning for each key that looks like a slip for one that the engine reads.
    pub(crate) fn near_misses(config: &Config) -> impl Iterator<Item = String> {
        config.iter().filter(|(key, _)| !keys::ALL.contains(key)).filter_map(|(key, _)| {
            let plain = key.to_lowercase().replace(['_', '-'], ".");
            let near = keys::ALL.iter().find(|known| {
                strsim::osa_distance(&plain, known) <= 2
                    || known
                        .strip_prefix("topology.")
                        .is_some_and(|rest| rest.contains('.') && rest == plain)
                    || known.rsplit_once('.').is_some_and(|(start, unit)| {
                        matches!(unit, "secs" | "ms") && start == plain
                    })
            })?;
            Some(format!("the engine does not read the config key {key:?}; did you mean {near:?}?"))
        })
    }
}

struct Reader<'a> {
    config: &'a Config,
    problems: &'a mut Vec<String>,
}

// Strings are accepted everywhere, since values from files and the environment often are strings.
impl Reader<'_> {
    fn read<T>(
        &mut self,
        key: &str,
        wanted: &str,
        parse: impl Fn(&Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.config.get(key).filter(|value| !value.is_null())?;
        parse(value).or_else(|| {
            let found = match secrets::as_reference(value) {
                Some(_) => "a secret, which the engine's own keys cannot be".to_owned(),
                None => self.config.mask(key, value).describe(),
            };
            self.problems.push(format!("config key {key:?} must be {wanted}, but is {found}"));
            None
        })
    }

    fn flag(&mut self, key: &str) -> Option<bool> {
        self.read(key, "true or false", |value| {
            value.as_bool().or_else(|| value.as_str()?.trim().parse().ok())
        })
    }

    fn count(&mut self, key: &str, least: usize) -> Option<usize> {
        self.read(key, &format!("a whole number, {least} or more"), |value| {
            let number = number(value).filter(|n| n.fract() == 0.0 && *n >= least as f64)?;
            Some(number as usize)
        })
    }

    fn text(&mut self, key: &str) -> Option<String> {
        self.read(key, "some text", |value| {
            value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
        })
    }

    fn texts(&mut self, key: &str) -> Option<Vec<String>> {
        self.read(key, "a list of strings", |value| {
            value.as_str().map(|only| vec![only.to_owned()]).or_else(|| value.to_serde().ok())
        })
    }

    /// A time that may be zero.
    fn millis(&mut self, key: &str) -> Option<Duration> {
        self.count(key, 0).map(|millis| Duration::from_millis(millis as u64).min(A_CENTURY))
    }

    /// A time that may be zero, or have a fraction.
    fn seconds(&mut self, key: &str) -> Option<Duration> {
        self.read(key, "a time of zero or more", |value| time(value, Duration::from_secs(1)))
    }

    fn retries(&mut self) -> Option<Retries> {
        let (first, longest) =
            (self.millis(keys::RETRY_FIRST_WAIT_MS), self.millis(keys::RETRY_LONGEST_WAIT_MS));
        let is_default = self.flag(keys::RETRY_AS_DEFAULT).unwrap_or(false);
        let usual = Retries { is_default, ..Retries::up_to(self.count(keys::RETRY_LIMIT, 0)?) };
        let waits = (first.unwrap_or(usual.first_wait), longest.unwrap_or(usual.longest_wait));
        Some(usual.backoff(waits.0, waits.1))
    }

    fn watermarks(&mut self) -> Option<Watermarks> {
        let max_lag = self.millis(keys::WATERMARK_LAG_MS).unwrap_or_default();
        let idle_after = self.duration(keys::WATERMARK_IDLE_MS, Duration::from_millis(1));
        let skips_unfit = self.flag(keys::WATERMARK_SKIP_UNFIT).unwrap_or(false);
        Some(Watermarks {
            field: self.text(keys::WATERMARK_FIELD)?,
            max_lag,
            idle_after,
            skips_unfit,
        })
    }

    fn shell(&mut self) -> ShellSettings {
        let second = Duration::from_secs(1);
        let worker_timeout = self.duration(keys::WORKER_TIMEOUT, second).unwrap_or(30 * second);
        let environment = self.read(keys::ENVIRONMENT, "a map of names to text", |value| {
            let Value::Map(variables) = value else { return None };
            let is_plain = |value: &Value| {
                !matches!(value, Value::Null | Value::Bytes(_) | Value::List(_) | Value::Map(_))
            };
            variables
                .iter()
                .map(|(name, value)| is_plain(value).then(|| (name.clone(), value.to_string())))
                .collect()
        });
        ShellSettings {
            environment: environment.unwrap_or_default(),
            timeout: self.duration(keys::SUBPROCESS_TIMEOUT, second).unwrap_or(worker_timeout),
            start_timeout: self
                .duration(keys::WORKER_START_TIMEOUT, second)
                .unwrap_or(120 * second),
            grace: self.seconds(keys::WORKER_SHUTDOWN_SLEEP).unwrap_or(3 * second),
            max_pending: self.count(keys::SHELL_MAX_PENDING, 1),
            strict_turns: self.flag(keys::STRICT_TURNS).unwrap_or(false),
        }
    }

    fn duration(&mut self, key: &str, unit: Duration) -> Option<Duration> {
        self.read(key, "a time of one millisecond or more", |value| {
            time(value, unit).filter(|time| *time >= Duration::from_millis(1))
        })
    }
}

/// Longer times mean the same in practice, and this one can be multiplied without overflow.
const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

fn time(value: &Value, unit: Duration) -> Option<Duration> {
    let seconds = number(value).filter(|number| *number >= 0.0)? * unit.as_secs_f64();
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX).min(A_CENTURY))
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(integer) => Some(*integer as f64),
        Value::Float(float) => Some(*float),
        other => other.as_str()?.trim().parse().ok(),
    }
}

#[test]
fn a_childs_grace_may_be_zero_a_fraction_or_text() {
    let read = |value: Value| {
        let (config, mut problems) =
            (Config::new().with(keys::WORKER_SHUTDOWN_SLEEP, value), vec![]);
        (Settings::parse(&config, &mut problems).shell.grace.as_millis(), problems.len())
    };
    assert_eq!([0.into(), 1.5.into(), "10".into()].map(read), [(0, 0), (1500, 0), (10_000, 0)]);
    assert_eq!(
        [Value::Null, (-1).into(), "soon".into()].map(read),
        [(3000, 0), (3000, 1), (3000, 1)]
    );
}
