//! What can be said about a component after it is added: streams, configuration and inputs.

use std::any::type_name;
use std::collections::BTreeMap;
use std::time::Duration;

use super::needs::Needs;
use super::spec::Batching;
use super::{ComponentCommon, ComponentObject, StreamInfo};
use crate::component::{DEAD_LETTER_FIELDS, DEAD_LETTER_STREAM, Factory, Retries};
use crate::component::{SharedFactory, Watermarks, share};
use crate::config::Config;
use crate::grouping::{CustomGrouping, Grouping};
use crate::multilang::ShellComponent;
use crate::runtime::TaskFactory;
use crate::tuple::{DEFAULT_STREAM, Fields, GlobalStreamId};

/// A component as the builder has it so far.
pub(super) struct Draft {
    pub(super) id: String,
    pub(super) object: ComponentObject,
    pub(super) common: ComponentCommon,
    pub(super) batching: Batching,
    pub(super) needs: Needs,
    /// What the declarers were asked that cannot be done.
    pub(super) problems: Vec<String>,
    pub(super) tasks: TaskFactory,
    pub(super) groupings: BTreeMap<GlobalStreamId, SharedFactory<Box<dyn CustomGrouping>>>,
}

/// Says more about a spout that was just added to a [`TopologyBuilder`](super::TopologyBuilder).
pub struct SpoutDeclarer<'a>(pub(super) &'a mut Draft);

/// Says more about a bolt that was just added to a [`TopologyBuilder`](super::TopologyBuilder),
/// above all which streams it takes and how they are divided among its tasks.
///
/// A source is a component's id, for its default stream, or `(component, stream)`. Subscribing to
/// a stream again replaces its grouping.
pub struct BoltDeclarer<'a>(pub(super) &'a mut Draft);

/// Says more about a state spout that was just added to a
/// [`TopologyBuilder`](super::TopologyBuilder).
pub struct StateSpoutDeclarer<'a>(pub(super) SpoutDeclarer<'a>);

impl StateSpoutDeclarer<'_> {
    /// Declares the table's columns, in place of any declaration by the component.
    pub fn output_fields(self, fields: impl Into<Fields>) -> Self {
        Self(self.0.output_fields(fields))
    }

    /// Sets keys for this component, over its own and the topology's.
    pub fn config(self, config: Config) -> Self {
        Self(self.0.config(config))
    }
}

macro_rules! common_methods {
    ($($declarer:ident),+) => {$(
        impl $declarer<'_> {
            /// Declares the default stream, in place of any declaration by the component.
            pub fn output_fields(self, fields: impl Into<Fields>) -> Self {
                self.output_stream(DEFAULT_STREAM, fields)
            }

            /// Declares a named stream, in place of any declaration by the component.
            pub fn output_stream(self, stream: impl Into<String>, fields: impl Into<Fields>) -> Self {
                self.0.common.streams.insert(stream.into(), StreamInfo::new(fields.into(), false));
                self
            }

            /// Declares a stream on which each emit names the receiving task.
            pub fn direct_stream(self, stream: impl Into<String>, fields: impl Into<Fields>) -> Self {
                self.0.common.streams.insert(stream.into(), StreamInfo::new(fields.into(), true));
                self
            }

            /// Declares [`DEAD_LETTER_STREAM`], for the records that the component gives to its
            /// collector's `dead_letter`. If no bolt subscribes to it, they are logged.
            pub fn dead_letters(self) -> Self {
                self.output_stream(DEAD_LETTER_STREAM, DEAD_LETTER_FIELDS)
            }

            /// Sets keys for this component, over its own and the topology's.
            pub fn config(self, config: Config) -> Self {
                self.0.common.config = self.0.common.config.overridden_by(&config);
                self
            }

            /// Makes this component the source of event time for the bolts after it.
            pub fn watermarks(self, watermarks: Watermarks) -> Self {
                self.config(Config::for_watermarks(watermarks))
            }

            /// Lets this component read the table of a [`StateSpout`](crate::StateSpout), and
            /// delays its start until that is loaded.
            pub fn subscribe_state(self, state_spout: impl Into<String>) -> Self {
                self.0.common.state_inputs.push(state_spout.into());
                self
            }

            /// Says that the component works only as one task, so that no rebalance gives it more.
            pub fn single_task(self) -> Self {
                self.0.common.single = true;
                self.tasks(1)
            }

            /// Sets the number of tasks, which the component's executors share.
            pub fn tasks(self, tasks: usize) -> Self {
                self.config(Config::new().with_tasks(tasks))
            }

            pub(crate) fn run_by(self, command: ShellComponent) -> Self {
                if command.argv().first().is_none_or(String::is_empty) {
                    self.0.problems.push(format!("{:?} has an empty command", self.0.id));
                }
                self.0.object = ComponentObject::Shell(command);
                self
            }
        }
    )+};
}

common_methods!(SpoutDeclarer, BoltDeclarer);

impl SpoutDeclarer<'_> {
    /// Has the engine replay this spout's failed tuples, and declares its dead-letter stream.
    pub fn retries(self, retries: Retries) -> Self {
        self.config(Config::for_retries(retries)).dead_letters()
    }
}

impl BoltDeclarer<'_> {
    /// Makes `create_topology` fail if there are any `problems`, each to follow the bolt's name.
    pub(crate) fn refuse_for(self, problems: Vec<String>) -> Self {
        let id = &self.0.id;
        self.0.problems.extend(problems.iter().map(|problem| format!("{id:?} {problem}")));
        self
    }

    /// The bolt's id, and what has been said of it.
    pub(crate) fn so_far(&self) -> (&str, &ComponentCommon) {
        (&self.0.id, &self.0.common)
    }

    /// Makes a [`BatchBolt`](crate::BatchBolt) finish a batch only when the rest of the topology
    /// has processed it and every earlier batch has succeeded. Storm calls this a committer.
    pub fn finish_in_order(self) -> Self {
        match self.0.batching {
            Batching::None => self
                .0
                .problems
                .push(format!("{:?} is not a batch bolt, so it cannot finish in order", self.0.id)),
            _ => self.0.batching = Batching::InOrder,
        }
        self
    }
    /// Sends each task a tick tuple at this interval.
    pub fn tick_every(self, interval: Duration) -> Self {
        self.config(Config::new().with_tick_interval(interval))
    }

    /// Subscribes with any grouping but a custom one.
    pub fn grouping(self, source: impl Into<GlobalStreamId>, grouping: Grouping) -> Self {
        let source = source.into();
        self.0.groupings.remove(&source);
        self.0.common.inputs.retain(|(stream, _)| *stream != source);
        self.0.common.inputs.push((source, grouping));
        self
    }

    /// See [`Grouping::Shuffle`].
    pub fn shuffle_grouping(self, source: impl Into<GlobalStreamId>) -> Self {
        self.grouping(source, Grouping::Shuffle)
    }

    /// See [`Grouping::Fields`].
    pub fn fields_grouping(
        self,
        source: impl Into<GlobalStreamId>,
        fields: impl Into<Fields>,
    ) -> Self {
        self.grouping(source, Grouping::Fields(fields.into()))
    }

    /// See [`Grouping::PartialKey`].
    pub fn partial_key_grouping(
        self,
        source: impl Into<GlobalStreamId>,
        fields: impl Into<Fields>,
    ) -> Self {
        self.grouping(source, Grouping::PartialKey(fields.into()))
    }

    /// See [`Grouping::Global`].
    pub fn global_grouping(self, source: impl Into<GlobalStreamId>) -> Self {
        self.grouping(source, Grouping::Global)
    }

    /// See [`Grouping::All`].
    pub fn all_grouping(self, source: impl Into<GlobalStreamId>) -> Self {
        self.grouping(source, Grouping::All)
    }

    /// See [`Grouping::None`].
    pub fn none_grouping(self, source: impl Into<GlobalStreamId>) -> Self {
        self.grouping(source, Grouping::None)
    }

    /// See [`Grouping::Direct`].
    pub fn direct_grouping(self, source: impl Into<GlobalStreamId>) -> Self {
        self.grouping(source, Grouping::Direct)
    }

    /// See [`Grouping::LocalOrShuffle`].
    pub fn local_or_shuffle_grouping(self, source: impl Into<GlobalStreamId>) -> Self {
        self.grouping(source, Grouping::LocalOrShuffle)
    }

    /// See [`Grouping::LocalFirst`].
    pub fn local_first_grouping(self, source: impl Into<GlobalStreamId>) -> Self {
        self.grouping(source, Grouping::LocalFirst)
    }

    /// Lets a [`CustomGrouping`] choose. The factory runs in each sending task.
    pub fn custom_grouping<G: CustomGrouping, Form>(
        self,
        source: impl Into<GlobalStreamId>,
        factory: impl Factory<G, Form>,
    ) -> Self {
        let source = source.into();
        let this = self.grouping(source.clone(), Grouping::Custom(type_name::<G>().to_owned()));
        this.0.groupings.insert(source, share(factory, |made| Box::new(made) as Box<_>));
        this
    }
}
