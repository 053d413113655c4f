//! Matching the files that are known with those that are there, through rotation and restarts.
//!
//! A known file is looked for by its inode, first among the matches and then in its folder. If it
//! is not there with its content, a copy takes its place: a file with that content, under the same
//! name but for a rotation's suffix. Any other match is a new file.

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Instant;

use super::content::{Content, Likeness};
use super::listing::{FileId, Found, Stamp};
use super::mark::{Mark, Share};
use crate::files::format::without_rotation;
use crate::files::records::Records;

pub(super) struct Known {
    /// Where reading has got to, which is ahead of what is settled.
    pub(super) mark: Mark,
    pub(super) open: Option<Records<Content>>,
    pub(super) place: Place,
    /// The file as it was last found, when it still had the mark's content.
    pub(super) stamp: Option<Stamp>,
    /// The file as it was when it was last read.
    pub(super) read_at: Option<Stamp>,
    /// When it last changed, in content or in place.
    pub(super) changed_at: Instant,
    /// Its name has changed since the spout last heard of it.
    pub(super) moved: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Matched,
    /// Rotated to a name that does not match, or deleted while open. Its rest is still to be read.
    Aside,
    Lost,
}

pub(super) struct Catalog {
    /// In the order in which to read them.
    pub(super) files: Vec<Known>,
    share: Share,
}

impl Known {
    fn new(mark: Mark, place: Place, stamp: Option<Stamp>) -> Self {
        Self {
            mark,
            open: None,
            place,
            stamp,
            read_at: None,
            changed_at: Instant::now(),
            moved: false,
        }
    }

    fn put(&mut self, place: Place, found: Option<&Found>) {
        let stamp = found.map(|found| found.stamp);
        if self.place != place {
            self.read_at = None;
        }
        if (self.place, self.stamp) != (place, stamp) {
            (self.place, self.stamp, self.changed_at) = (place, stamp, Instant::now());
        }
        if let Some(found) =
            found.filter(|f| (&f.path, f.file) != (&self.mark.path, self.mark.file))
        {
            (self.mark.path, self.mark.file, self.moved) = (found.path.clone(), found.file, true);
            self.open.iter_mut().for_each(|records| records.rename(&found.path));
        }
    }

    /// Whether `found`, which has this file's inode, has its content too.
    fn is_intact(&mut self, found: &Found) -> io::Result<bool> {
        match &mut self.open {
            _ if [self.stamp, self.mark.finished].contains(&Some(found.stamp)) => Ok(true),
            Some(records) => records.input().is_intact(),
            None => Ok(likeness(found, &self.mark)? == Likeness::Same),
        }
    }

    fn is_named_like(&self, found: &Found) -> bool {
        without_rotation(&found.path) == without_rotation(&self.mark.path)
    }

    /// Moves to `found` if that is a copy.
    fn adopt(&mut self, found: &Found, place: Place) -> io::Result<bool> {
        // A new log may well start as the last one did, but no copy gets the name without a suffix.
        let is_new_log =
            found.path != self.mark.path && found.path == without_rotation(&found.path);
        if is_new_log || !self.is_named_like(found) || self.mark.seen.is_nothing() {
            return Ok(false);
        }
        match likeness(found, &self.mark)? {
            Likeness::Same => {}
            // Lines can be written, and read, between a copy and the truncation that follows it.
            Likeness::Shorter if found.path != self.mark.path => self.mark.seen.tail = None,
            _ => return Ok(false),
        }
        self.open = None;
        self.put(place, Some(found));
        Ok(true)
    }
}

impl Catalog {
    pub(super) fn new(marks: Vec<Mark>, share: Share) -> Self {
        Self {
            files: marks.into_iter().map(|mark| Known::new(mark, Place::Lost, None)).collect(),
            share,
        }
    }

    /// Brings each known file's place up to date, and adds the new files of this task's share.
    pub(super) fn reconcile(&mut self, matches: &[Found]) -> Result<(), String> {
        let mut free: HashMap<FileId, &Found> =
            matches.iter().map(|found| (found.file, found)).collect();
        let mut missing = Vec::new();
        for (index, known) in self.files.iter_mut().enumerate() {
            match free.get(&known.mark.file).copied() {
                Some(found)
                    if known.is_intact(found).map_err(|error| unreadable(found, error))? =>
                {
                    known.put(Place::Matched, free.remove(&found.file));
                }
                Some(_) => {
                    known.open = None;
                    missing.push(index);
                }
                None => missing.push(index),
            }
        }
        for index in missing {
            self.search(index, matches, &mut free)?;
        }
        let mut keys: HashSet<u64> = self.files.iter().map(|known| known.mark.key).collect();
        for found in
            matches.iter().filter(|found| free.contains_key(&found.file) && found.stamp.bytes > 0)
        {
            let mut mark = Mark::at_start_of(found);
            // The name may have belonged to a file that is still known. This step keeps its task.
            while !keys.insert(mark.key) {
                mark.key = mark.key.wrapping_add(self.share.tasks as u64);
            }
            if self.share.has(&mark) && !(self.share.follow && self.is_being_copied_to(found)) {
                self.files.push(Known::new(mark, Place::Matched, Some(found.stamp)));
            }
        }
        Ok(())
    }

    /// Looks for a file that no match is, by inode and content.
    fn search(
        &mut self,
        index: usize,
        matches: &[Found],
        free: &mut HashMap<FileId, &Found>,
    ) -> Result<(), String> {
        let known = &mut self.files[index];
        let beside = if self.share.follow { Found::beside(&known.mark.path) } else { Vec::new() };
        let file = known.mark.file;
        if let Some(found) = beside.iter().find(|found| found.file == file)
            && known.is_intact(found).map_err(|error| unreadable(found, error))?
        {
            known.put(Place::Aside, Some(found));
            return Ok(());
        }
        for found in matches {
            if free.contains_key(&found.file)
                && known.adopt(found, Place::Matched).map_err(|error| unreadable(found, error))?
            {
                free.remove(&found.file);
                return Ok(());
            }
        }
        if let Some(Ok((file, stamp))) = known.open.as_mut().map(|open| open.input().identity()) {
            let deleted = Found { path: known.mark.path.clone(), file, stamp };
            if known.is_intact(&deleted).unwrap_or(false) {
                known.put(Place::Aside, Some(&deleted));
                return Ok(());
            }
            known.open = None;
        }
        let taken: HashSet<FileId> = self
            .files
            .iter()
            .map(|known| known.mark.file)
            .chain(matches.iter().map(|found| found.file))
            .collect();
        let known = &mut self.files[index];
        let mut others = beside.iter().filter(|found| !taken.contains(&found.file));
        if !others.any(|found| known.adopt(found, Place::Aside).unwrap_or(false)) {
            known.put(Place::Lost, None);
        }
        Ok(())
    }

    /// A rotation that copies or compresses has two files with the same lines for a while. The copy
    /// waits until it can take the original's place.
    fn is_being_copied_to(&self, found: &Found) -> bool {
        let is_original = |known: &&Known| {
            let suffix = found.path.strip_prefix(&known.mark.path);
            suffix.is_some_and(|suffix| suffix.starts_with(['.', '-', '_']))
                && known.place != Place::Lost
                && known.is_named_like(found)
        };
        self.files.iter().filter(is_original).any(|known| {
            let start = match known.mark.seen {
                seen if seen.is_nothing() => {
                    Content::open(&known.mark.path).and_then(Content::start)
                }
                seen => Ok(seen),
            };
            let is_alike = start.and_then(|start| Content::open(&found.path)?.starts_as(&start));
            is_alike.unwrap_or_else(|error| error.kind() == io::ErrorKind::UnexpectedEof)
        })
    }
}

/// Damaged gzip data is like nothing. Reading it as a new file then says what is wrong.
fn likeness(found: &Found, mark: &Mark) -> io::Result<Likeness> {
    let compared = Content::open(&found.path)?.compare(&mark.seen);
    compared.or_else(
        |error| if error.raw_os_error().is_some() { Err(error) } else { Ok(Likeness::Other) },
    )
}

fn unreadable(found: &Found, error: io::Error) -> String {
    format!("cannot read {}: {error}", found.path)
}
