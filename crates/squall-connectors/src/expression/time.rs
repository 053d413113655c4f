//! Reading and writing times. A time is a number of milliseconds since the Unix epoch.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use minijinja::machinery::{Instruction, Instructions};
use minijinja::value::{Kwargs, Object};
use minijinja::{Error, State, Value as Operand};

use super::convert::describe_operand;
use super::library::text;
use super::refusal;
use crate::settings::hint;

/// The name, which no expression can spell, under which `timestamp` finds its [`Calendar`].
pub(super) const CALENDAR: &str = "the calendar";

const NAMED_FORMATS: [&str; 7] =
    ["rfc3339", "rfc2822", "syslog", "epoch", "epoch_ms", "epoch_us", "epoch_ns"];

/// How far a log's clock may be ahead of ours, time zones included.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(48);

/// The year and month that a log without years has reached, for each year that it is said to begin in.
pub(crate) type Reached = BTreeMap<Option<i16>, (i16, i8)>;

/// Follows a log that has no years from one year into the next. A clone follows on its own.
#[derive(Debug, Default)]
pub(crate) struct Calendar(Arc<Mutex<Reached>>);

impl Calendar {
    pub(crate) fn reached(&self) -> MutexGuard<'_, Reached> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn share(&self) -> Self {
        Self(self.0.clone())
    }

    fn year_of(&self, day: (i8, i8), given: Option<i16>, today: Date) -> i16 {
        let mut reached = self.reached();
        let year = year_of(day, reached.get(&given).copied(), given, today);
        if Date::new(year, day.0, day.1).is_ok() {
            reached.insert(given, (year, day.0));
        }
        year
    }
}

impl Clone for Calendar {
    fn clone(&self) -> Self {
        Self(Arc::new(Mutex::new(self.reached().clone())))
    }
}

impl Object for Calendar {}

fn year_of(
    (month, day): (i8, i8),
    last: Option<(i16, i8)>,
    given: Option<i16>,
    today: Date,
) -> i16 {
    let exists = |year: &i16| Date::new(*year, month, day).is_ok();
    let Some((last_year, last_month)) = last else {
        let has_come =
            |year: &i16| (*year, month, day) <= (today.year(), today.month(), today.day());
        let guess = || (today.year() - 8..=today.year()).rev().filter(exists).find(has_come);
        return given.or_else(guess).unwrap_or(today.year());
    };
    let year = match month - last_month {
        ..=-7 => last_year + 1,
        10.. => last_year - 1,
        _ => last_year,
    };
    // 29 February shows that the year was guessed wrong. A later one keeps the records in order.
    let corrects_guess = given.is_none() && last_month <= 3;
    (year..year + 8).find(exists).filter(|_| corrects_guess).unwrap_or(year)
}

pub(super) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

pub(super) fn timestamp(
    state: &State,
    operand: &Operand,
    format: Option<&str>,
    options: Kwargs,
) -> Result<Operand, Error> {
    let (zone, year) = (zone(options.get("zone")?).map_err(refusal)?, options.get("year")?);
    options.assert_all_used()?;
    let (whole, format) = (text(operand)?, format.unwrap_or("rfc3339"));
    let calendar = state.lookup(CALENDAR).and_then(|found| found.downcast_object::<Calendar>());
    let formatted =
        |format| by_format(whole.trim(), format, &zone, year, &calendar.unwrap_or_default());
    let time = match format {
        _ if whole.trim().is_empty() => return Ok(().into()),
        "rfc3339" => rfc3339(whole.trim(), &zone),
        "rfc2822" => {
            jiff::fmt::rfc2822::parse(&whole).map(|time| time.timestamp()).map_err(Into::into)
        }
        "epoch" => epoch(whole.trim(), 1_000_000_000),
        "epoch_ms" => epoch(whole.trim(), 1_000_000),
        "epoch_us" => epoch(whole.trim(), 1_000),
        "epoch_ns" => epoch(whole.trim(), 1),
        // Newer syslog daemons write the year after all.
        "syslog" if whole.trim().starts_with(char::is_numeric) => rfc3339(whole.trim(), &zone),
        "syslog" => formatted("%b %e %H:%M:%S%.f"),
        format => formatted(format),
    };
    let millis = time.map(|time| (time.as_nanosecond().div_euclid(1_000_000) as i64).into());
    millis.map_err(|why| {
        refusal(format!(
            "{} is not a time in the format {format:?}: {why}",
            describe_operand(operand)
        ))
    })
}

type Parsed = Result<Timestamp, Box<dyn std::error::Error>>;

fn rfc3339(text: &str, zone: &TimeZone) -> Parsed {
    let pieces = DateTimeParser::new().parse_pieces(text)?;
    let local = DateTime::from_parts(pieces.date(), pieces.time().unwrap_or_default());
    Ok(match pieces.to_numeric_offset() {
        Some(offset) => offset.to_timestamp(local)?,
        None => zone.to_timestamp(local)?,
    })
}

fn epoch(text: &str, unit_nanos: i128) -> Parsed {
    let nanos = match text.parse::<i64>() {
        Ok(whole) => i128::from(whole) * unit_nanos,
        Err(_) => {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            // A float has no nanoseconds to speak of, and 0.123 must not become 0.122999.
            let micros = number.ok_or("it is not a number")? * unit_nanos as f64 / 1e3;
            (micros.round() as i128).saturating_mul(1000)
        }
    };
    Timestamp::from_nanosecond(nanos).map_err(|_| "it is out of range; check the unit".into())
}

fn by_format(
    text: &str,
    format: &str,
    zone: &TimeZone,
    given_year: Option<i16>,
    calendar: &Calendar,
) -> Parsed {
    let mut parts = BrokenDownTime::parse(format, text)?;
    if let Some(time) = parts.timestamp() {
        return Ok(time);
    }
    if let (None, Some(day)) = (parts.year(), parts.month().zip(parts.day())) {
        let today = zone.to_datetime(Timestamp::now().checked_add(CLOCK_SKEW)?).date();
        given_year.map(|year| Date::new(year, 1, 1)).transpose()?;
        parts.set_year(Some(calendar.year_of(day, given_year, today)))?;
    }
    Ok(match (parts.offset(), parts.iana_time_zone()) {
        (None, None) => zone.to_timestamp(parts.to_datetime()?)?,
        _ => parts.to_zoned_datetime()?.timestamp(),
    })
}

pub(super) fn format_time(
    millis: i64,
    format: Option<&str>,
    options: Kwargs,
) -> Result<String, Error> {
    let zone = zone(options.get("zone")?).map_err(refusal)?;
    options.assert_all_used()?;
    let time = Timestamp::from_millisecond(millis)
        .map_err(|_| refusal(format!("{millis} is not a time in milliseconds")))?;
    match format.filter(|format| *format != "rfc3339") {
        None if zone == TimeZone::UTC => Ok(time.to_string()),
        None => Ok(time.display_with_offset(zone.to_offset(time)).to_string()),
        Some(format) => strtime::format(format, &time.to_zoned_datetime(zone))
            .map_err(|why| refusal(why.to_string())),
    }
}

fn zone(name: Option<&str>) -> Result<TimeZone, String> {
    let Some(name) = name else { return Ok(TimeZone::UTC) };
    DateTimeParser::new().parse_time_zone(name).map_err(|_| {
        format!("there is no time zone {name:.60?}; write one as Europe/Berlin, UTC or +02:00")
    })
}

/// Finds a wrong format or zone before any record does, if the filter applied `at` takes them as
/// constants.
pub(super) fn check_constants(filter: &str, code: &Instructions, at: u32) -> Result<(), String> {
    let Some(Instruction::ApplyFilter(_, Some(count), _)) = code.get(at) else { return Ok(()) };
    let (named, options): (&[&str], &[&str]) = match filter {
        "timestamp" => (&NAMED_FORMATS, &["zone", "year"]),
        "format_time" => (&NAMED_FORMATS[..1], &["zone"]),
        _ => return Ok(()),
    };
    for back in 1..u32::from(*count) {
        let Some(Instruction::LoadConst(constant)) = code.get(at - back) else { break };
        if let Some(format) = constant.as_str().filter(|format| !named.contains(format)) {
            if !format.contains('%') {
                let fix = hint(format, named.iter().copied());
                return Err(format!(
                    "{format:?} is no format such as \"%Y-%m-%d\", nor the name of one; {fix}"
                ));
            }
            strtime::format(format, &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC))
                .map_err(|why| format!("{format:?} is not a format: {why}"))?;
        } else if constant.is_kwargs() {
            zone(constant.get_attr("zone").unwrap_or_default().as_str())?;
            let mut given = constant.try_iter().into_iter().flatten().map(|key| key.to_string());
            if let Some(key) = given.find(|key| !options.contains(&key.as_str())) {
                let fix = hint(&key, options.iter().copied());
                return Err(format!("{filter} has no argument {key:?}; {fix}"));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn years(days: &[(i8, i8)], given: Option<i16>, today: Date) -> Vec<i16> {
        let calendar = Calendar::default();
        days.iter().map(|day| calendar.year_of(*day, given, today)).collect()
    }

    #[test]
    fn a_log_begins_on_the_latest_such_day_and_goes_on_from_there() {
        let turn = [(12, 31), (1, 1), (12, 31), (1, 2)];
        assert_eq!(years(&turn, None, date(2027, 1, 5)), [2026, 2027, 2026, 2027]);
        assert_eq!(years(&turn, Some(2019), date(2027, 1, 5)), [2019, 2020, 2019, 2020]);
        assert_eq!(years(&[(6, 1), (6, 20)], None, date(2027, 6, 10)), [2027, 2027]);
    }

    #[test]
    fn the_29th_of_february_is_in_a_leap_year_and_in_order() {
        let today = date(2026, 8, 1);
        assert_eq!(years(&[(2, 29), (3, 1)], None, today), [2024, 2024]);
        assert_eq!(years(&[(2, 28), (2, 29), (3, 1)], None, today), [2026, 2028, 2028]);
        assert_eq!(years(&[(7, 1), (2, 29), (7, 2)], None, today), [2026; 3], "a stray line");
    }
}
