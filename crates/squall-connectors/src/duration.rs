//! Lengths of time in settings: `500ms`, `30s`, `5m`, `1h`, `7d`, or a bare number of seconds.
//!
//! Use `#[serde(deserialize_with = "duration::deserialize")]`, or for an `Option`,
//! `#[serde(default, deserialize_with = "duration::optional")]`.

use std::fmt;
use std::time::Duration;

use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};

/// Longer times are mistakes, and this one can be added to any clock without overflow.
const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    from.deserialize_any(Reader)
}

pub(crate) fn optional<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    #[derive(serde::Deserialize)]
    struct Given(#[serde(deserialize_with = "deserialize")] Duration);

    Ok(Option::<Given>::deserialize(from)?.map(|given| given.0))
}

pub(crate) fn parse(text: &str) -> Option<Duration> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_ms = match unit {
        "ms" => 1.0,
        "" | "s" => 1e3,
        "m" => 6e4,
        "h" => 3.6e6,
        "d" => 8.64e7,
        _ => return None,
    };
    from_seconds(number.trim_end().parse::<f64>().ok()? * unit_ms / 1e3)
}

fn from_seconds(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|duration| *duration <= A_CENTURY)
}

struct Reader;

impl Visitor<'_> for Reader {
    type Value = Duration;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a length of time such as 500ms, 30s, 5m, 1h or 7d")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Duration, E> {
        parse(text).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }

    fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<Duration, E> {
        from_seconds(seconds).ok_or_else(|| E::invalid_value(Unexpected::Float(seconds), &self))
    }

    fn visit_i64<E: de::Error>(self, seconds: i64) -> Result<Duration, E> {
        self.visit_f64(seconds as f64)
    }

    fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<Duration, E> {
        self.visit_f64(seconds as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn units_and_bare_seconds_are_read_and_the_rest_refused() {
        let good = ["300ms", "30s", "5 m", "1.5h", "7d", "2", "0"];
        let millis = good.map(|text| parse(text).unwrap().as_millis());
        assert_eq!(millis, [300, 30_000, 300_000, 5_400_000, 604_800_000, 2000, 0]);
        for bad in ["", "s", "-1s", "5M", "1h30m", "inf", "NaN", "1e9", "99999999d"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }
}
