//! What may and may not happen while tasks are being stopped and dropped.

use std::sync::Arc;
use std::thread::sleep;

use squall::{BasicOutputCollector, Config, LocalCluster, TopologyBuilder, Tuple};

use crate::fixtures::*;

#[test]
fn a_panic_whose_payload_panics_as_it_is_dropped_is_a_panic_like_any_other() {
    struct Payload;

    impl Drop for Payload {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(Payload));
        }
    }

    let (mut builder, _) = Numbers::new(0..1).topology();
    builder
        .set_fn_bolt("bolt", |_, _| std::panic::resume_unwind(Box::new(Payload)), 1)
        .shuffle_grouping("numbers");
    let counts = complete(Config::new(), builder).counts();
    assert_eq!((counts.failed, counts.restarts), (1, 1));
}

#[test]
fn what_a_factory_captured_is_dropped_before_the_run_ends() {
    /// Stands for a file that is flushed as it is dropped.
    struct Output(Latch);

    impl Drop for Output {
        fn drop(&mut self) {
            sleep(ms(2));
            self.0.open();
        }
    }

    for _ in 0..20 {
        let (mut builder, _) = Numbers::new(0..1).topology();
        let (flushed, flush) = Latch::pair();
        let output = Arc::new(Output(flush));
        // A slow bolt ends on a thread of its own, while another thread ends the run.
        let slow = move |_: &Tuple, _: &mut BasicOutputCollector| {
            assert!(!output.0.is_open());
            sleep(ms(2));
            Ok(())
        };
        builder.set_fn_bolt("slow", slow, 1).shuffle_grouping("numbers");
        assert!(complete(Config::new(), builder).is_exact());
        assert!(flushed.is_open());
    }
}

#[test]
fn a_run_ends_though_its_bolt_holds_the_last_reference_to_the_cluster() {
    let cluster = Arc::new(LocalCluster::with_threads(1).unwrap());
    let (mut builder, kept) = (TopologyBuilder::new(), cluster.clone());
    let feed = builder.set_feed("feed", ["n"]);
    let resume = move |_: &Tuple, _: &mut BasicOutputCollector| Ok(kept.activate("test")?);
    builder.set_fn_bolt("resume", resume, 1).shuffle_grouping("feed");
    let run = cluster.submit("test", Config::new(), builder.create_topology().unwrap()).unwrap();
    drop(cluster);

    feed.send((1,)).unwrap();
    feed.close();
    assert_eq!(run.wait_timeout(DEADLINE).unwrap().unwrap().counts().acked, 1);
}
