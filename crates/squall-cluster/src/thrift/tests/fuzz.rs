use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, TestRng, TestRunner};

use super::*;

/// Calls that get far into the code. No jar is at their location, so none can start a topology.
fn sound_frames() -> Vec<Vec<u8>> {
    let fields = Struct::new().with(1, Item::list(["word"]));
    let submit =
        submission("absent.jar", topology(shell("/v/streamparse_run", "-s json a.B"), fields));
    let options =
        Struct::new().with(1, 5).with(2, 2).with(3, Item::map([("count", 3)])).with(5, "{}");
    let control = Struct::new().with(1, "job").with(2, options);
    let methods =
        ["rebalance", "killTopologyWithOpts", "getClusterInfo", "getTopology", "getLeader"];
    let mut frames = Vec::from(methods.map(|method| request(method, &control)));
    frames.push(request("uploadChunk", &Struct::new().with(1, "absent.jar").with(2, "bytes")));
    frames.extend(vec![request("submitTopologyWithOpts", &submit); 6]);
    frames
}

#[test]
fn a_damaged_frame_gets_a_sound_answer_or_none() {
    let (rig, answered) = (rig(), std::cell::Cell::new(0));
    // Small bytes are the types, and the lengths that fit.
    let byte = prop_oneof![0..17_u8, Just(0x7f), Just(0xff), any::<u8>()];
    let edits = prop::collection::vec((any::<Index>(), 0..8, byte), 1..5);
    let config = Config { cases: 10_000, failure_persistence: None, ..Config::default() };
    let seeded = TestRng::deterministic_rng(config.rng_algorithm);
    let cases = (prop::sample::select(sound_frames()), edits);
    let outcome = TestRunner::new_with_rng(config, seeded).run(&cases, |(mut frame, edits)| {
        for (at, edit, byte) in edits {
            match (at.index(frame.len()), edit) {
                (at, 0) => frame.insert(at, byte),
                (at, 1) if at > 0 => drop(frame.remove(at)),
                (at, 2) => frame.truncate(at + 1),
                (at, _) => frame[at] = byte,
            }
        }
        for dialect in [&rig.storm as &dyn Dialect, &rig.jstorm] {
            if let Some(answer) = call::answer(dialect, &frame) {
                prop_assert!(wire::decode(&answer).is_ok_and(|(_, body)| body.is_ok()));
                answered.set(answered.get() + 1);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(answered.get() > 5000, "only {} frames got past their header", answered.get());
}
