//! The choice of receiving tasks, for one sender and one subscriber.

use super::{Grouping, Placement};
use crate::tuple::cell::{Cell, Encoded};
use crate::tuple::{Fields, TaskId, key};

/// Chooses among a subscriber's tasks, by their positions.
#[derive(Debug)]
#[repr(u8)] // A plain tag is quicker to match than one hidden in a field.
pub(crate) enum Router {
    Only(usize),
    InTurn {
        candidates: Vec<usize>,
        next: usize,
    },
    OneField {
        position: usize,
        tasks: usize,
    },
    Fields {
        positions: Vec<usize>,
        tasks: usize,
    },
    PartialKey {
        positions: Vec<usize>,
        sent: Vec<u64>,
    },
    All {
        tasks: usize,
    },
    /// In turn, passing over tasks whose backlog is beyond `tolerated`.
    Unloaded {
        tasks: usize,
        next: usize,
        tolerated: u64,
    },
    /// The sender's code chooses: a direct or a custom grouping.
    Nobody,
}

impl Router {
    pub(crate) fn new(
        grouping: &Grouping,
        fields: &Fields,
        sender: TaskId,
        targets: &[TaskId],
        placement: &Placement,
    ) -> Self {
        let tasks = targets.len();
        let positions = |key: &Fields| -> Vec<usize> {
            key.iter().filter_map(|name| fields.field_index(name).ok()).collect()
        };
        // Senders start at different tasks, or a trickle from each would all go to the first.
        let in_turn = |near: Option<Vec<usize>>| {
            let candidates = near.unwrap_or_else(|| (0..tasks).collect());
            Self::InTurn { next: sender.slot() % candidates.len(), candidates }
        };
        match grouping {
            Grouping::Direct | Grouping::Custom(_) => Self::Nobody,
            Grouping::Global => Self::Only(0),
            _ if tasks == 1 => Self::Only(0),
            Grouping::Shuffle => in_turn(None),
            Grouping::LocalOrShuffle => in_turn(placement.in_worker_of(sender, targets)),
            Grouping::LocalFirst => in_turn(
                placement
                    .in_worker_of(sender, targets)
                    .or_else(|| placement.on_node_of(sender, targets)),
            ),
            Grouping::Fields(key) => match positions(key)[..] {
                [position] => Self::OneField { position, tasks },
                _ => Self::Fields { positions: positions(key), tasks },
            },
            Grouping::PartialKey(key) => {
                Self::PartialKey { positions: positions(key), sent: vec![0; tasks] }
            }
            Grouping::All => Self::All { tasks },
            Grouping::None => Self::Unloaded { tasks, next: sender.slot() % tasks, tolerated: 0 },
        }
    }

    /// The one receiver, for the groupings that find it in a few instructions. After `None`,
    /// nothing has changed.
    #[inline(always)]
    pub(crate) fn choose_quickly(&mut self, cells: impl Iterator<Item = Cell>) -> Option<usize> {
        match self {
            Self::Only(target) => Some(*target),
            Self::OneField { position, tasks } => {
                let key = Cell::pick(cells, *position)?.if_inline()?;
                Some(Self::owner_of_inline(key, *tasks))
            }
            Self::InTurn { candidates, next } => Some(take_turn(candidates, next)),
            _ => None,
        }
    }

    /// The task of a one-field key that fits its cell.
    #[inline(always)]
    pub(crate) fn owner_of_inline(key: Cell, tasks: usize) -> usize {
        key::owner_of(key::group_of(key::hash_inline(key)), tasks)
    }

    /// Undoes [`choose_quickly`](Self::choose_quickly), so that the next choice is the same.
    #[cold]
    pub(crate) fn take_back(&mut self) {
        if let Self::InTurn { candidates, next } = self {
            *next = next.checked_sub(1).unwrap_or(candidates.len() - 1);
        }
    }

    /// Gives each receiver to `chosen`. `backlog` estimates how long a tuple would wait at a
    /// target, in nanoseconds.
    pub(crate) fn choose(
        &mut self,
        values: &[Encoded],
        scratch: &mut Vec<u8>,
        backlog: impl Fn(usize) -> u64,
        mut chosen: impl FnMut(usize),
    ) {
        let mut hash = |positions: &[usize]| key::hash_fields(values, positions, scratch);
        let owner = |hash: u64, tasks: usize| key::owner_of(key::group_of(hash), tasks);
        match self {
            Self::Only(target) => chosen(*target),
            Self::InTurn { candidates, next } => chosen(take_turn(candidates, next)),
            Self::OneField { position, tasks } => chosen(owner(hash(&[*position]), *tasks)),
            Self::Fields { positions, tasks } => chosen(owner(hash(positions), *tasks)),
            Self::PartialKey { positions, sent } => {
                let (hash, tasks) = (hash(positions), sent.len());
                let first = owner(hash, tasks);
                let second = (first + 1 + hash as u32 as usize % (tasks - 1)) % tasks;
                let target = if sent[second] < sent[first] { second } else { first };
                sent[target] += 1;
                chosen(target);
            }
            Self::All { tasks } => (0..*tasks).for_each(chosen),
            Self::Unloaded { tasks, next, tolerated } => {
                chosen(next_unloaded(*tasks, next, tolerated, backlog));
            }
            Self::Nobody => {}
        }
    }
}

#[inline(always)]
fn take_turn(candidates: &[usize], next: &mut usize) -> usize {
    let target = candidates[*next];
    *next = if *next + 1 == candidates.len() { 0 } else { *next + 1 };
    target
}

/// The bar is set anew on each lap, from the least backlog, so a choice costs the same on
/// average however many tasks there are.
fn next_unloaded(
    tasks: usize,
    next: &mut usize,
    tolerated: &mut u64,
    backlog: impl Fn(usize) -> u64,
) -> usize {
    const NEGLIGIBLE_NANOS: u64 = 100_000;
    let mut found = (*next..tasks).find(|target| backlog(*target) <= *tolerated);
    if found.is_none() {
        let least = (0..tasks).map(&backlog).min().unwrap_or(0);
        *tolerated = least.saturating_mul(2).saturating_add(NEGLIGIBLE_NANOS);
        found = (0..tasks).find(|target| backlog(*target) <= *tolerated);
    }
    let target = found.unwrap_or(0);
    *next = target + 1;
    target
}
