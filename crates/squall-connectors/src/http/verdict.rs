//! What an answer means for its record.

use std::time::Duration;

use jiff::Timestamp;

/// A server may ask for a longer wait, and is then asked again after this one.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Delivered,
    /// The server is at fault, for now.
    Retry,
    /// The record is at fault.
    Refused,
    /// The settings are at fault, so every record would fare the same.
    Misconfigured(&'static str),
}

/// `has_worked` says whether the server has accepted any request. `own_url` says whether each
/// record has a URL of its own, which may well not exist.
pub(super) fn of(status: u16, has_worked: bool, own_url: bool) -> Verdict {
    let advice = match status {
        200..=299 => return Verdict::Delivered,
        408 | 425 | 429 | 500.. => return Verdict::Retry,
        404 | 410 if own_url => return Verdict::Refused,
        300..=399 if own_url && has_worked => return Verdict::Refused,
        // A firewall says this of a record that looks like an attack, and no retry would pass.
        403 if has_worked => return Verdict::Refused,
        300..=399 => "redirects are not followed, so give the final URL",
        401 | 403 | 407 => "check the credentials",
        404 | 405 | 410 => "check the URL and the method",
        _ => return Verdict::Refused,
    };
    if has_worked { Verdict::Retry } else { Verdict::Misconfigured(advice) }
}

/// The wait that a `Retry-After` header asks for, as seconds or as a date.
pub(super) fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    let wait = header.trim().parse().ok().map(Duration::from_secs).or_else(|| {
        let date = jiff::fmt::rfc2822::parse(header).ok()?;
        date.timestamp().duration_since(now).try_into().ok()
    });
    Some(wait?.min(LONGEST_WAIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_is_bounded() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        let seconds = |header| retry_after(header, now).map(|wait| wait.as_secs());
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Wed, 21 Oct 2015 07:28:09 GMT"), Some(9));
        assert_eq!(seconds("18446744073709551615"), Some(600));
        assert_eq!(
            [seconds("Wed, 21 Oct 2015 07:00:00 GMT"), seconds("-1"), seconds("soon")],
            [None; 3]
        );
    }
}
