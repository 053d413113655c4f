use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::write::Message;
use super::*;
use crate::tuple::{MAX_DEPTH, Value};

fn seeded() -> Config {
    Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    }
}

fn text() -> impl Strategy<Value = String> {
    let tricky = prop::sample::select(vec!["\"", "\\", "{", "}", "\nend\n", "é", "🐋", "\0", "a"]);
    let piece = prop_oneof![tricky.prop_map(str::to_owned), any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        prop_oneof![any::<i64>(), Just(i64::MIN), Just(i64::MAX)].prop_map(Value::Int),
        any::<u64>()
            .prop_map(f64::from_bits)
            .prop_filter("finite", |f| f.is_finite())
            .prop_map(Value::Float),
        any::<i32>().prop_map(|whole| Value::Float(whole.into())),
        text().prop_map(Value::String),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::List),
            prop::collection::btree_map(text(), inner, 0..4).prop_map(Value::Map),
        ]
    })
}

/// The messages and the stray text in a stream that comes `step` bytes at a time.
fn read_all(stream: &[u8], step: usize) -> (Vec<Result<FromChild, String>>, Vec<u8>) {
    let (mut frames, mut messages, mut stray) = (Frames::sifting_text(), Vec::new(), Vec::new());
    for chunk in stream.chunks(step) {
        frames.push(chunk);
        while let Some(piece) = frames.next() {
            match piece {
                Piece::Text(text) => stray.extend(text),
                Piece::TooLong(_) => messages.push(Err("too long".to_owned())),
                Piece::Frame(frame) => {
                    let found =
                        Found::in_frame(frame).inspect(|found| stray.extend(found.stray.concat()));
                    messages.extend(found.map(|found| found.message).transpose());
                }
            }
        }
    }
    (messages, stray)
}

fn emit_of(tuple: &[u8]) -> Emit {
    let frame = [br#"{"command": "emit", "tuple": "#, tuple, br#", "anchors": ["7"]}"#].concat();
    match Found::in_frame(&frame).unwrap().message {
        Some(FromChild::Emit(emit)) => emit,
        other => panic!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_is_ascii_that_reads_back_the_same(value in value()) {
        let mut json = Vec::new();
        write::value(&mut json, &value).unwrap();
        prop_assert!(json.is_ascii());
        prop_assert_eq!(&read::value(&json).unwrap(), &value);
        let theirs: serde_json::Value = serde_json::from_slice(&json).unwrap();
        prop_assert_eq!(theirs, serde_json::to_value(&value).unwrap());
    }

    #[test]
    fn messages_are_found_among_stray_text_however_the_stream_is_divided(
        parts in prop::collection::vec((text(), value(), any::<bool>()), 1..5),
        step in 1..200_usize,
    ) {
        let (mut stream, mut printed) = (Vec::new(), String::new());
        for (stray, value, is_pretty) in &parts {
            let (stray, message) = (stray.replace("end", "End"), serde_json::json!({"command": "emit", "tuple": [value]}));
            let json = if *is_pretty { format!("{message:#}\r\nend\r\n") } else { format!("{message}\nend\n") };
            stream.extend((stray.clone() + &json).bytes());
            printed += &stray;
        }
        let (messages, stray) = read_all(&stream, step);
        let values = messages.into_iter().map(|message| match message {
            Ok(FromChild::Emit(emit)) => emit.values.unwrap(),
            other => panic!("{other:?}"),
        });
        prop_assert_eq!(Vec::from_iter(values), Vec::from_iter(parts.into_iter().map(|(_, value, _)| vec![value])));
        let visible = |text: &[u8]| Vec::from_iter(text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()));
        prop_assert_eq!(visible(&stray), visible(printed.as_bytes()));
    }

    #[test]
    fn damaged_json_is_refused_or_read_as_another_parser_reads_it(
        value in value(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![any::<u8>(), prop::sample::select(&b"\"\\{}[],:-.eu0"[..])]), 1..4),
    ) {
        let mut json = serde_json::to_vec(&[value]).unwrap();
        for (place, byte) in damage {
            *place.get_mut(&mut json) = byte;
        }
        if let (Ok(ours), Ok(theirs)) = (read::value(&json), serde_json::from_slice::<Value>(&json)) {
            // They differ on whether this is an integer.
            prop_assert!(ours == theirs || json.windows(2).any(|pair| pair == b"-0"));
        }
        let stream = [br#"{"command": "emit", "tuple": "#, &json[..], b"}\nend\n"].concat();
        prop_assert!(!read_all(&stream, 7).0.is_empty(), "an emit vanished");
    }
}

#[test]
fn a_value_that_cannot_be_carried_leaves_the_anchors_readable() {
    let nested = |depth| ["[".repeat(depth + 1), "]".repeat(depth + 1)].concat();
    let (deep, abyssal, many) =
        (nested(MAX_DEPTH + 1), nested(100_000), format!("[{}0]", "{},".repeat(300_000)));
    let cases: [(&[u8], &str); 11] = [
        (b"[9223372036854775808]", "does not fit 64 bits"),
        (b"[-9223372036854775809]", "does not fit 64 bits"),
        (b"[1e999]", "does not fit 64 bits"),
        (br#"["\ud800"]"#, "lone surrogate \\ud800"),
        (br#"["\ud800\u0041"]"#, "lone surrogate \\ud800"),
        (b"[\"\xff\"]", "not valid UTF-8"),
        (br#"[{"1": 1, "1": 2}]"#, "the key \"1\" twice"),
        (b"7", "not a list"),
        (deep.as_bytes(), "nest more than 64"),
        (abyssal.as_bytes(), "nest more than 64"),
        (many.as_bytes(), "more than 4194304 values"),
    ];
    for (tuple, why) in cases {
        let emit = emit_of(tuple);
        assert!(emit.values.as_ref().is_err_and(|error| error.contains(why)), "{why}: {emit:?}");
        assert_eq!(emit.anchors, ["7".into()]);
    }
    assert!(emit_of(nested(MAX_DEPTH).as_bytes()).values.is_ok());
}

#[test]
fn pythons_words_for_floats_are_read() {
    let values = emit_of(b"[NaN, Infinity, -Infinity, -0.0]").values.unwrap();
    assert_eq!(format!("{values:?}"), "[NaN, inf, -inf, -0.0]");
}

#[test]
fn an_emit_that_may_have_been_lost_is_an_error() {
    let streams: [&[u8]; 3] = [
        b"{\"command\": \"emit\", \"tuple\": []}\ndebugend\n{\"command\": \"ack\"}\nend\n",
        b"{\"command\": \"emit\", \"tuple\": [\"a debug line\nhere\"]}\nend\n",
        b"{\"command\": \"emit\", \"tuple\": [oops, {\"pid\": 1}]}\nend\n",
    ];
    for stream in streams {
        assert!(matches!(&read_all(stream, 5).0[..], [Err(_)]), "{}", stream.escape_ascii());
    }
}

#[test]
fn endless_text_is_passed_on_and_an_endless_message_is_refused() {
    let mut stream = vec![b'x'; MAX_MESSAGE_BYTES + 1];
    assert_eq!(read_all(&stream[..1 << 20], 1 << 16), (Vec::new(), stream[..1 << 20].to_vec()));
    stream[0] = b'{';
    assert_eq!(read_all(&stream, 1 << 16).0, [Err("too long".to_owned())]);
}

#[test]
fn a_message_that_json_cannot_carry_is_taken_back() {
    for unfit in [Value::Bytes(vec![1]), Value::List(vec![f64::NAN.into()])] {
        let mut out = b"earlier".to_vec();
        assert!(Message::command(&mut out, "emit").value("tuple", &unfit).try_end().is_err());
        assert_eq!(out, b"earlier");
    }
}
