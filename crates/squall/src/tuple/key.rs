//! From a key to a key group to a task, the same in every process and every release.
//!
//! A key is one value; the key of several fields is the list of their values. Its bytes are its
//! canonical cell followed by its content, its hash is XXH3-64 of those bytes with seed 0, and
//! its group is the top 15 bits of the hash. Each task owns a contiguous range of groups, so
//! stored state can be split or joined when the number of tasks changes.

use xxhash_rust::xxh3::xxh3_64;

use super::cell::{Cell, Encoded};

const GROUP_BITS: u32 = 15;

/// The number of key groups, and so the most tasks that a fields grouping can keep busy.
pub(crate) const KEY_GROUPS: usize = 1 << GROUP_BITS;

/// The hash of a key that lies wholly in its cell.
#[inline(always)]
pub(crate) fn hash_inline(cell: Cell) -> u64 {
    xxh3_64(&cell.canonical().to_bytes())
}

/// The hash of the key made of the values at `positions`. `scratch` spares an allocation.
pub(crate) fn hash_fields(values: &[Encoded], positions: &[usize], scratch: &mut Vec<u8>) -> u64 {
    let borrowed = |position: &usize| values[*position].view().encoded();
    match positions {
        [only] => hash(borrowed(only), scratch),
        several => hash(Encoded::list(several.iter().map(borrowed)), scratch),
    }
}

pub(crate) fn hash(key: Encoded, scratch: &mut Vec<u8>) -> u64 {
    if key.cell().is_inline() {
        return hash_inline(key.cell());
    }
    scratch.clear();
    key.canonical().append_to(scratch);
    xxh3_64(scratch)
}

#[inline(always)]
pub(crate) fn group_of(hash: u64) -> usize {
    (hash >> (64 - GROUP_BITS)) as usize
}

/// The index, among `tasks`, of the task that owns `group`.
#[inline(always)]
pub(crate) fn owner_of(group: usize, tasks: usize) -> usize {
    group * tasks / KEY_GROUPS
}
