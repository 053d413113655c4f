//! Windows: a [`WindowedBolt`] folds the tuples of each window into an accumulator, and emits
//! when the window closes.
//!
//! [`shape`] and [`lane`] decide which windows a tuple is in, and touch nothing else. [`adapter`]
//! drives them as a [`Bolt`](crate::Bolt), with the engine's timers and keyed state.

mod adapter;
mod bolt;
mod collector;
mod held;
mod lane;
mod late;
mod shape;
mod spec;
mod wiring;

pub use bolt::{Window, WindowedBolt};
pub use collector::WindowOutputCollector;
pub use spec::Windows;

use crate::component::{Factory, TopologyContext};
use crate::runtime::bolt_factory;
use crate::topology::{BoltDeclarer, TopologyBuilder};

impl TopologyBuilder {
    /// Adds a [`WindowedBolt`], and declares its late stream if `windows` names one.
    pub fn set_windowed_bolt<B: WindowedBolt, Form>(
        &mut self,
        id: impl Into<String>,
        windows: Windows,
        factory: impl Factory<B, Form>,
        parallelism: usize,
    ) -> BoltDeclarer<'_> {
        let (problems, late_stream) = (windows.problems(), windows.late_stream.clone());
        let adapted = move |context: &TopologyContext| {
            wiring::check(&windows, context.task())?;
            Ok(adapter::Windowed::new(factory.make(context)?, &windows, context.task()))
        };
        let tasks = bolt_factory(adapted, |bolt| bolt);
        let declarer = self.add_bolt::<B>(id.into(), tasks, parallelism).refuse_for(problems);
        match late_stream {
            Some(stream) => declarer.output_stream(stream, late::FIELDS),
            None => declarer,
        }
    }
}
