//! Counts the views of each page for each minute of event time, from views that come out of order.

use std::sync::mpsc;
use std::time::Duration;

use squall::{Component, Config, Failure, OutputFieldsDeclarer, TopologyBuilder, Tuple};
use squall::{Watermarks, Window, WindowOutputCollector, WindowedBolt, Windows};

const MINUTE: Duration = Duration::from_secs(60);

/// Each page, and the second at which it was viewed.
const VIEWS: [(&str, i64); 6] =
    [("home", 5), ("shop", 20), ("home", 61), ("home", 58), ("shop", 130), ("shop", 140)];

struct CountViews;

impl Component for CountViews {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["page", "minute", "views"]);
    }
}

impl WindowedBolt for CountViews {
    type Accumulator = u64;

    fn add(&mut self, views: &mut u64, _: &Tuple) -> Result<(), Failure> {
        *views += 1;
        Ok(())
    }

    fn emit(
        &mut self,
        window: &Window,
        views: &u64,
        out: &mut WindowOutputCollector,
    ) -> Result<(), Failure> {
        Ok(out.emit((window.key(), window.start() / 60_000, *views))?)
    }
}

fn report() -> Result<Vec<String>, Failure> {
    let mut builder = TopologyBuilder::new();
    let watermarks = Watermarks::from_field("time").max_lag(Duration::from_secs(10));
    let views = builder.set_feed_with("views", ["page", "time"], |s| s.watermarks(watermarks));
    let windows = Windows::tumbling(MINUTE).event_time("time").per_key(["page"]);
    builder
        .set_windowed_bolt("count", windows, || CountViews, 2)
        .fields_grouping("views", ["page"]);
    let (sender, lines) = mpsc::channel();
    let describe = move |input: &Tuple, _: &mut squall::BasicOutputCollector| {
        let (minute, page) = (input.value("minute")?, input.value("page")?);
        Ok(sender.send(format!("minute {minute}: {page} {}", input.value("views")?))?)
    };
    builder.set_fn_bolt("report", describe, 1).global_grouping("count");

    for (page, second) in VIEWS {
        views.send((page, second * 1000))?;
    }
    views.close();
    squall::run("page-views", Config::new(), builder.create_topology()?)?;
    let mut lines: Vec<String> = lines.try_iter().collect();
    lines.sort();
    Ok(lines)
}

fn main() -> Result<(), Failure> {
    println!("{}", report()?.join("\n"));
    Ok(())
}

#[test]
fn each_view_is_counted_in_its_own_minute() {
    let expected = ["minute 0: home 2", "minute 0: shop 1", "minute 1: home 1", "minute 2: shop 2"];
    assert_eq!(report().unwrap(), expected);
}
