//! Which of a checkpoint's entries go to which task, also when the number of tasks has changed.

use super::snapshot::{Kind, Section, Snapshot};
use crate::tuple::cell::Encoded;
use crate::tuple::key::{self, KEY_GROUPS};

/// How a component's keys are spread over its tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeySpread {
    /// Every input has a fields grouping.
    ByKeyGroup,
    /// Every input has a global grouping.
    FirstTask,
    /// Any key may be anywhere.
    Unknown,
}

/// One task's view of its component's part of a checkpoint.
pub(crate) struct Restore<'a> {
    pub(crate) checkpoint: u64,
    /// The snapshots of the component's tasks as they were then.
    pub(crate) old_tasks: &'a [Snapshot],
    pub(crate) index: usize,
    pub(crate) tasks: usize,
    pub(crate) spread: KeySpread,
}

impl<'a> Restore<'a> {
    /// Every name that has something stored under it, with repeats.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let sections = self.old_tasks.iter().flat_map(|task| &task.sections);
        sections.filter(|(_, section)| section.count > 0).map(|(name, _)| name.as_str())
    }

    /// Whether the output of `finish` for this task's state has been committed already.
    pub(crate) fn was_finished(&self) -> bool {
        match self.old_tasks.get(self.index) {
            Some(same) if !self.is_rescaled() => same.finished,
            _ => !self.old_tasks.is_empty() && self.old_tasks.iter().all(|task| task.finished),
        }
    }

    pub(crate) fn watermark(&self) -> Option<i64> {
        self.old_tasks.iter().filter_map(|task| task.watermark).max()
    }

    /// About how many entries of `name` this task gets.
    pub(super) fn share_of(&self, name: &str) -> usize {
        self.sections(name).map(|(_, section)| section.len()).sum::<usize>() / self.tasks
    }

    /// Whether any task saved state under `name`, even if it was empty.
    pub(super) fn has(&self, name: &str) -> bool {
        self.sections(name).next().is_some()
    }

    /// Gives `take` this task's entries of the state `name`.
    pub(super) fn for_each_entry(
        &self,
        name: &str,
        kind: Kind,
        mut take: impl FnMut(Encoded, &[u8]) -> Result<(), String>,
    ) -> Result<(), String> {
        let (mut position, mut scratch) = (0, Vec::new());
        for (old, section) in self.sections(name).filter(|(_, section)| section.count > 0) {
            if section.kind != kind {
                return Err(format!(
                    "it was saved as {:?} state and is now {kind:?}",
                    section.kind
                ));
            }
            if !self.may_inherit_from(old, kind)? {
                continue;
            }
            for entry in section.entries() {
                let (key, value) = entry?;
                position += 1;
                let mine = match kind {
                    Kind::List if self.is_rescaled() => (position - 1) % self.tasks == self.index,
                    Kind::Keyed if self.is_rescaled() => self.owns(&key, old, &mut scratch)?,
                    _ => true,
                };
                if mine {
                    take(key, value)?;
                }
            }
        }
        Ok(())
    }

    fn sections(&self, name: &str) -> impl Iterator<Item = (usize, &'a Section)> {
        let by_task = self.old_tasks.iter().enumerate();
        by_task.filter_map(move |(old, task)| Some((old, task.sections.get(name)?)))
    }

    fn is_rescaled(&self) -> bool {
        self.old_tasks.len() != self.tasks
    }

    fn may_inherit_from(&self, old: usize, kind: Kind) -> Result<bool, String> {
        let cannot_move = |why: &str| {
            let (was, is) = (self.old_tasks.len(), self.tasks);
            Err(format!("{why}, so it cannot go from {was} tasks to {is}; run with {was} again"))
        };
        match (kind, self.spread) {
            (Kind::Union, _) => Ok(true),
            _ if !self.is_rescaled() => Ok(old == self.index),
            (Kind::List, _) => Ok(true),
            (Kind::Value, _) => cannot_move("it is one value for each task"),
            (Kind::Keyed, KeySpread::Unknown) => {
                cannot_move("not every input has a fields grouping")
            }
            (Kind::Keyed, KeySpread::FirstTask) if old > 0 => {
                cannot_move("its grouping has changed")
            }
            (Kind::Keyed, KeySpread::FirstTask) => Ok(self.index == 0),
            (Kind::Keyed, KeySpread::ByKeyGroup) => {
                let first_group = |old: usize| (old * KEY_GROUPS).div_ceil(self.old_tasks.len());
                let heir = |group: usize| key::owner_of(group, self.tasks);
                let heirs = heir(first_group(old))..=heir(first_group(old + 1).saturating_sub(1));
                Ok(heirs.contains(&self.index))
            }
        }
    }

    fn owns(&self, key: &Encoded, old: usize, scratch: &mut Vec<u8>) -> Result<bool, String> {
        if self.spread == KeySpread::FirstTask {
            return Ok(true);
        }
        let group = key::group_of(key::hash(key.view().encoded(), scratch));
        if key::owner_of(group, self.old_tasks.len()) != old {
            let (key, was) = (key.view(), self.old_tasks.len());
            return Err(format!(
                "its key {key:?} is not one that the fields grouping sends to the task that had \
                 it, so it cannot move; run with {was} tasks again"
            ));
        }
        Ok(key::owner_of(group, self.tasks) == self.index)
    }
}
