//! Partitions that are added, and that move between the members of a group.

use squall::Config;
use squall_connectors::KafkaStart;

use crate::broker::Topic;
use crate::runs::{Run, Seen, eventually, range, watch, with_source};

#[test]
#[ignore = "needs Kafka"]
fn partitions_move_to_a_second_run_and_back_with_no_record_lost_or_repeated() {
    let protocols = [
        ("partition.assignment.strategy", "range"),
        ("partition.assignment.strategy", "cooperative-sticky"),
    ];
    for protocol in protocols {
        let (topic, mut sent) = (Topic::new(3), 0);
        let mut send_until = |what, holds: &dyn Fn() -> bool| {
            eventually(what, || {
                topic.send_numbers(sent..sent + 3);
                sent += 3;
                holds()
            });
        };
        let source = || topic.source().properties([protocol]);
        let (first, of_first) = watch(source(), 1);
        send_until("the first run reads", &|| of_first.len() > 0);
        let (second, of_second) = watch(source(), 1);
        send_until("the second run reads", &|| of_second.len() > 0);
        first.stop();
        topic.send_numbers(sent..sent + 30);
        eventually("all is committed", || topic.committed() == sent + 30);
        second.stop();

        let mut all = [of_first.numbers(), of_second.numbers()].concat();
        all.sort_unstable();
        assert_eq!(all, range(0..sent + 30), "{protocol:?}");
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_new_partition_is_read_from_its_first_record_though_the_start_is_the_latest() {
    let directory = tempfile::tempdir().unwrap();
    for config in [Config::new(), Config::new().with_checkpoints(directory.path())] {
        let mut topic = Topic::new(1);
        topic.send_numbers(0..4);
        let mut builder = with_source(topic.source().start(KafkaStart::Latest), 3);
        let seen = Seen::on(&mut builder, "in");
        let run = Run::start(builder, config);
        eventually("the start is committed", || topic.committed() == 4);
        topic.grow_to(4);
        topic.send_numbers(100..140);
        eventually("the new partitions are read", || seen.len() >= 40);
        run.stop();
        assert_eq!(seen.numbers(), range(100..140));
    }
}
