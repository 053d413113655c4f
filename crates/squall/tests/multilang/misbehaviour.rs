//! Whatever a child does, the engine goes on, and says why a tuple failed.

use std::time::Duration;

use squall::{Config, FailKind, TopologyBuilder};

use crate::fixtures::{Chain, DEADLINE, Running, assert_has, eventually, scripted};

#[test]
fn stray_text_reaches_the_log_and_work_goes_on() {
    let chain = Chain::scripted(Config::new(), "print('at import', flush=True)");
    let printed = [
        "raw(b'a line\\n')",
        "raw(b'no newline')",
        "raw(b'{\"looks\": \"like JSON\"}\\n')",
        "raw(b'an open { and a \" quote')",
        "raw(b'\\xff\\xfe not text\\nend\\n')",
        "print('on stderr', file=sys.stderr)",
    ];
    printed.iter().for_each(|code| chain.run(&format!("{code}; emit(1)")).unwrap());
    assert_eq!((chain.close().counts().errors, chain.sink.sum()), (0, 6));
    for text in [
        "at import",
        "a line",
        "no newline",
        "{\"looks\"",
        "an open {",
        "\u{fffd}\u{fffd} not text",
    ] {
        assert_has(chain.log(), &format!("bolt \"child\" (task 1) stdout: {text}"));
    }
    assert_has(chain.log(), "(task 1) stderr: on stderr");
}

#[test]
fn floods_on_either_pipe_block_nothing_and_are_rationed() {
    let chain = Chain::scripted(Config::new(), "");
    for flood in ["b'x' * 8_000_000", "(b'y' * 79 + b'\\n') * 50_000"] {
        chain.run(&format!("raw({flood}); sys.stderr.buffer.write({flood}); emit(1)")).unwrap();
    }
    assert_eq!((chain.close().counts().errors, chain.sink.sum()), (0, 2));
    assert_has(chain.log(), "is not logged");
}

#[test]
fn an_emit_that_cannot_be_carried_fails_only_its_tuple() {
    let chain = Chain::scripted(Config::new(), "");
    let emit_raw = |tuple: &str| {
        format!(
            r#"raw(b'{{"command": "emit", "need_task_ids": false, "tuple": ' + {tuple} + b', "anchors": "%s"}}\nend\n' % current['id'].encode())"#
        )
    };
    let cases = [
        ("emit(2 ** 64)".to_owned(), "18446744073709551616 does not fit 64 bits"),
        ("emit('\\udc80')".to_owned(), "lone surrogate"),
        (emit_raw("b'[\"\\xff\"]'"), "not valid UTF-8"),
        (emit_raw("b'[' * 100_000 + b']' * 100_000"), "nest more than 64 deep"),
        ("emit(1, 2)".to_owned(), "but declares 1 field"),
        ("assert emit_for_tasks(1, stream='defualt') == []".to_owned(), "did you mean \"default\""),
        ("emit(1, task=3)".to_owned(), "which is not direct"),
        ("emit(1, task='last')".to_owned(), "not a task id"),
    ];
    for (code, why) in cases {
        assert_has(chain.run(&code).unwrap_err(), why);
        assert_has(chain.errors().last().unwrap(), why);
    }
    chain.run("emit(2 ** 64, anchors=[])").unwrap();
    assert!(chain.evaluate("float('nan')").as_f64().unwrap().is_nan());
    assert_eq!((chain.sink.rows().len(), chain.counts().lost, chain.counts().restarts), (1, 1, 0));
}

#[test]
fn a_second_verdict_or_an_unknown_id_is_only_reported() {
    let chain = Chain::scripted(Config::new(), "");
    chain
        .run("send(command='ack', id=current['id']); send(command='fail', id=current['id'])")
        .unwrap();
    chain
        .run("send(command='ack', id='999'); send(command='ack'); emit(1, anchors=['x'])")
        .unwrap();
    chain.run("send(command='dance'); send(command='sync'); send(command='sync')").unwrap();
    let counts = chain.close().counts();
    assert_eq!((counts.acked, counts.failed, counts.errors, chain.sink.sum()), (3, 0, 6, 1));
    assert_has(chain.error_text(), "acked the id \"999\", which is unknown or already settled");
    assert_has(chain.log(), "WARN bolt \"child\" (task 1)");
}

#[test]
fn a_child_that_breaks_down_is_replaced_and_the_reason_is_told() {
    let chain = Chain::scripted(Config::new(), "");
    let cases = [
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("sys.exit(0)", "exited with status 0"),
        ("os.kill(os.getpid(), 9)", "SIGKILL"),
        ("raw(b'last words'); os._exit(3)", "status 3\nits last output:\nlast words"),
        (
            "raw(b'{\"command\": \"emit\", oops}\\nend\\n')",
            "cannot be read (it is not JSON from byte 20 on)",
        ),
        ("raw(b'{')\nwhile True: raw(b'x' * 100_000)", "more than 64 MiB"),
        // The grandchild keeps every pipe open.
        ("os.fork() or time.sleep(600); os._exit(4)", "exited with status 4"),
    ];
    for (code, why) in cases {
        let reason = chain.run(code).unwrap_err();
        assert_eq!(reason.kind(), FailKind::Panicked);
        assert_has(reason, why);
    }
    chain.run("pass").unwrap();
    assert_eq!(chain.counts().restarts, cases.len() as u64);
}

#[test]
fn a_child_that_closes_its_output_is_replaced() {
    let chain = Chain::scripted(Config::new(), "");
    assert_has(
        chain.run("os.close(1); time.sleep(600)").unwrap_err(),
        "closed its standard output",
    );
    chain.run("pass").unwrap();
}

#[test]
fn a_child_that_closes_its_input_is_replaced() {
    let chain = Chain::scripted(Config::new(), "");
    let code = "os.close(0)\nwhile True: send(command='sync'); time.sleep(0.1)";
    assert_has(chain.run(code).unwrap_err(), "closed its standard input");
    chain.run("pass").unwrap();
}

#[test]
fn a_child_that_stops_reading_is_replaced() {
    let chain = Chain::scripted(Config::new().with("topology.subprocess.timeout.secs", 3), "");
    let stuck = chain.feed.send(("time.sleep(600)",)).unwrap();
    chain.send_many(3, &"#".repeat(300_000));
    assert_has(stuck.wait_timeout(DEADLINE).unwrap().unwrap_err(), "sent nothing for 3s");
    chain.run("pass").unwrap();
}

#[test]
fn only_the_suspended_child_is_replaced() {
    let config = Config::new().with("topology.subprocess.timeout.secs", 3);
    let chain = Chain::new(config, scripted("bolt", ""), &["code"], 2);
    let pids = || [(); 2].map(|()| chain.evaluate("os.getpid()"));
    let before = pids();
    assert_has(
        chain.run("import signal; os.kill(os.getpid(), signal.SIGSTOP)").unwrap_err(),
        "sent nothing for 3s",
    );
    assert_eq!(pids().iter().filter(|pid| before.contains(pid)).count(), 1);
}

#[test]
fn only_the_child_that_raises_restarts_and_what_it_held_goes_to_the_next() {
    let config = Config::new().with_message_timeout(Duration::from_secs(9));
    let chain = Chain::new(config, scripted("bolt", ""), &["code"], 4);
    let send = |code| chain.feed.send((code,)).unwrap();
    let held = ["hold()"; 4].map(send);
    assert_has(chain.run("raise KeyError('gone')").unwrap_err(), "KeyError: 'gone'");
    let released = ["release()"; 4].map(send);
    let failures =
        held.iter().chain(&released).filter(|sent| sent.wait_timeout(DEADLINE).unwrap().is_err());
    assert_eq!((failures.count(), chain.sink.sum(), chain.counts().restarts), (0, 4, 2));
}

#[test]
fn untracked_tuples_that_die_with_a_child_are_counted() {
    let chain = Chain::scripted(Config::new().without_acking(), "");
    chain.send_many(2, "hold()");
    chain.send_many(1, "sys.exit(1)");
    eventually("three are lost", || chain.counts().lost == 3);
}

#[test]
fn a_child_that_never_reads_its_task_ids_is_replaced() {
    // A huge tuple that it leaves in the pipe, and long answers, make the limit quick to reach.
    let code = "send(command='ack', id=current['id'])
while (line := sys.stdin.buffer.readline(1000)).endswith(b'\\n'):
    if b'__heartbeat' in line: send(command='sync')
while True: emit(1, anchors=[], need_task_ids=True)";
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["code"]);
    let child = builder.set_shell_bolt("child", scripted("bolt", ""), 1);
    child.output_fields(["out"]).shuffle_grouping("feed");
    builder.set_fn_bolt("wide", |_, _| Ok(()), 200).all_grouping("child");
    let _running = Running::start(Config::new().with_message_timeout(DEADLINE), builder);
    let verdict = |code: &str| feed.send((code,)).unwrap().wait_timeout(DEADLINE).unwrap();
    verdict(code).unwrap();
    assert_has(verdict(&"#".repeat(63 << 20)).unwrap_err(), "asks for task ids and does not read");
}
