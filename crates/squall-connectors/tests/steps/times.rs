//! Reading and writing times.

use squall::values;
use squall_connectors::Compute;

use crate::fixtures::*;

#[test]
fn times_are_read_in_each_format() {
    let cases = [
        ("", "2024-03-01T12:00:00.25+01:00", "2024-03-01T11:00:00.25Z"),
        ("", "2024-03-01 12:00:00", "2024-03-01T12:00:00Z"),
        ("", "2024-03-01", "2024-03-01T00:00:00Z"),
        ("zone='Asia/Tokyo'", "2024-03-01T12:00:00Z", "2024-03-01T12:00:00Z"),
        ("zone='Europe/Berlin'", "2024-07-01 12:00:00", "2024-07-01T10:00:00Z"),
        ("zone='-05:00'", "2024-07-01 12:00:00", "2024-07-01T17:00:00Z"),
        ("'rfc2822'", "Fri, 01 Mar 2024 12:00:00 GMT", "2024-03-01T12:00:00Z"),
        ("'%d/%b/%Y:%H:%M:%S %z'", "01/Mar/2024:12:00:00 -0700", "2024-03-01T19:00:00Z"),
        ("'%d.%m.%Y'", "01.03.2024", "2024-03-01T00:00:00Z"),
        ("'%s'", "1709294400", "2024-03-01T12:00:00Z"),
        ("'epoch'", "1709294400.123", "2024-03-01T12:00:00.123Z"),
        ("'epoch_ms'", "1709294400123", "2024-03-01T12:00:00.123Z"),
        ("'epoch_us'", "-1", "1969-12-31T23:59:59.999Z"),
        ("'epoch_ns'", "1709294400123456789", "2024-03-01T12:00:00.123Z"),
        ("'syslog', year=2024", "Mar  1 12:00:00", "2024-03-01T12:00:00Z"),
        ("'syslog', year=2024", "Mar 01 12:00:00.5", "2024-03-01T12:00:00.5Z"),
        ("'syslog', year=2024", "Feb 29 12:00:00", "2024-02-29T12:00:00Z"),
        ("'syslog', year=1999", "2024-03-01T12:00:00.000001+00:00", "2024-03-01T12:00:00Z"),
    ];
    for (arguments, text, expected) in cases {
        let expression = format!("x | timestamp({arguments}) | format_time");
        assert_eq!(evaluate(&expression, text), Ok(expected.into()), "{text}");
    }
    assert_eq!(evaluate("x | timestamp('epoch')", 2), Ok(2000.into()));
    let local = evaluate("x | format_time('%H:%M', zone='Asia/Kolkata')", 0);
    assert_eq!(local, Ok("05:30".into()));
}

#[test]
fn what_is_no_time_is_a_dead_letter() {
    let cases = [
        ("", "yesterday"),
        ("", "2023-02-29T00:00:00Z"),
        ("'syslog', year=2023", "Feb 29 12:00:00"),
        ("'syslog'", "Apr 31 12:00:00"),
        ("'syslog', year=32767", "Jan 1 12:00:00"),
        ("'epoch'", "1709294400123"),
        ("'epoch'", "1e300"),
    ];
    for (arguments, text) in cases {
        let reason = evaluate(&format!("x | timestamp({arguments})"), text).expect_err(text);
        assert_mentions(reason, &format!("the text {text:?} is not a time"));
    }
}

#[test]
fn a_syslog_is_followed_over_the_turn_of_the_year() {
    for arguments in ["'syslog'", "'syslog', year=2019"] {
        let step = Compute::new().field("x", format!("x | timestamp({arguments})"));
        let lines = ["Dec 31 23:59:59", "Jan  1 00:00:01", "Dec 31 23:59:58"];
        let rows = Chain::new(["x"]).then(step).run(lines.map(|line| values![line])).rows();
        let times: Vec<_> = rows.iter().map(|row| row[0].as_i64().unwrap()).collect();
        assert_eq!([times[1] - times[0], times[2] - times[0]], [2000, -1000]);
    }
}
