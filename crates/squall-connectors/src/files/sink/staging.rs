//! Rolling files under checkpoints, which get each record exactly once.
//!
//! Text goes to a hidden file first. A checkpoint makes that durable and saves a [`Piece`], which
//! says where in which file it belongs. The commit copies it there, which does no harm when
//! repeated, and then deletes it. So files grow across checkpoints and hold only committed records.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use squall::{Failure, TopologyContext};
use xxhash_rust::xxh3::xxh3_64;

use super::series::{Namer, Series};

const STAGED: &str = ".staged";

#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    /// It starts with the header, so that it can also be a file by itself.
    staged: String,
    header_bytes: u64,
    target: String,
    offset: u64,
    /// Its name as a file by itself: the target's, or another in case that has been taken away.
    alone: String,
    /// Whether this instance staged it, and so knows that it has not been committed.
    #[serde(skip)]
    is_fresh: bool,
}

/// The file that pieces are meant for, with its size once they are all committed.
struct Target {
    name: String,
    bytes: u64,
    started: Instant,
}

pub(super) struct Staging {
    series: Arc<Series>,
    namer: Namer,
    /// What the names of this component's staged files start with. The epoch follows.
    prefix: String,
    epoch: u64,
    pub(super) text: Vec<u8>,
    target: Option<Target>,
    open: Option<(Piece, File, u64)>,
    /// Durable, and part of the next checkpoint.
    sealed: Vec<Piece>,
    /// Part of the last checkpoint, and not yet committed.
    pub(super) prepared: Vec<Piece>,
    must_sync: bool,
    has_prepared: bool,
    has_swept: bool,
}

impl Staging {
    pub(super) fn new(
        series: Arc<Series>,
        context: &TopologyContext,
        epoch: u64,
        restored: Vec<Piece>,
    ) -> Self {
        let owner = format!("{}/{}", context.topology_name(), context.component_id());
        Self {
            series,
            namer: Namer::new(),
            prefix: format!(".{:016x}.", xxh3_64(owner.as_bytes())),
            epoch,
            text: Vec::new(),
            target: None,
            open: None,
            sealed: Vec::new(),
            prepared: restored,
            must_sync: false,
            has_prepared: false,
            has_swept: context.task_index() > 0,
        }
    }

    pub(super) fn make_room(&mut self) -> Result<(), Failure> {
        let room = self.series.room(self.target.as_ref().map_or(0, |target| target.bytes));
        if self.text.len() >= room { self.stage() } else { Ok(()) }
    }

    pub(super) fn prepare(&mut self) -> Result<(), Failure> {
        self.stage()?;
        self.seal()?;
        self.prepared.append(&mut self.sealed);
        self.has_prepared = true;
        Ok(())
    }

    pub(super) fn commit(&mut self) -> Result<(), Failure> {
        self.must_sync |= !self.prepared.is_empty();
        while let Some(piece) = self.prepared.first() {
            let landed = self.publish(piece).map_err(|error| self.series.outage(&error))?;
            if !landed && self.target.as_ref().is_some_and(|target| target.name == piece.target) {
                self.target = None;
            }
            self.prepared.remove(0);
        }
        // The next checkpoint forgets the pieces, so no rename may be undone after it.
        if self.must_sync {
            self.series.sync_folder().map_err(|error| self.series.outage(&error))?;
            self.must_sync = false;
        }
        // Every task committed what it restored before it prepared, so the rest is from rollbacks.
        if self.has_prepared && !std::mem::replace(&mut self.has_swept, true) {
            self.sweep();
        }
        Ok(())
    }

    fn stage(&mut self) -> Result<(), Failure> {
        if self.text.is_empty() {
            return Ok(());
        }
        let series = self.series.clone();
        if self.target.as_ref().is_none_or(|target| {
            target.bytes > 0 && series.is_due_to_roll(target.bytes, target.started)
        }) {
            self.seal()?;
            self.target = None;
        }
        self.write().map_err(|error| series.outage(&error))
    }

    fn write(&mut self) -> io::Result<()> {
        let (series, namer) = (&*self.series, &mut self.namer);
        let target = self.target.get_or_insert_with(|| Target {
            name: namer.next(series),
            bytes: 0,
            started: Instant::now(),
        });
        let (piece, file, length) = match &mut self.open {
            Some(open) => open,
            None => {
                let alone =
                    if target.bytes == 0 { target.name.clone() } else { namer.next(series) };
                let staged = format!("{}{}.{alone}{STAGED}", self.prefix, self.epoch);
                fs::create_dir_all(&series.folder)?;
                let file = File::create(series.folder.join(&staged))?;
                let (header_bytes, offset) = (series.header.len() as u64, target.bytes);
                let piece = Piece {
                    staged,
                    header_bytes,
                    target: target.name.clone(),
                    offset,
                    alone,
                    is_fresh: true,
                };
                self.open.insert((piece, file, 0))
            }
        };
        let header = if *length == 0 { &series.header[..] } else { &[] };
        let bytes = [header, &series.pack(&self.text)].concat();
        file.write_all_at(&bytes, *length)?;
        *length += bytes.len() as u64;
        target.bytes = piece.offset + *length - piece.skipped();
        self.text.clear();
        Ok(())
    }

    /// Makes the open piece durable. If that fails its text is gone, so only a rollback helps.
    fn seal(&mut self) -> Result<(), Failure> {
        let Some((piece, file, length)) = self.open.take() else { return Ok(()) };
        // A write that failed may have left a part of its text.
        let synced = file.set_len(length).and_then(|()| file.sync_data());
        let sealed = synced.and_then(|()| match file.metadata()?.nlink() {
            0 => Err(io::Error::other("a file that was not yet committed has been deleted")),
            _ => self.series.sync_folder(),
        });
        sealed.map_err(|error| self.series.describe(&error))?;
        self.sealed.push(piece);
        Ok(())
    }

    /// Says whether the piece is in its target.
    fn publish(&self, piece: &Piece) -> io::Result<bool> {
        let path = |name: &str| self.series.folder.join(name);
        let mut staged = match File::open(path(&piece.staged)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return match !piece.is_fresh && self.series.folder.is_dir() {
                    true => Ok(true),
                    false => Err(io::Error::other(
                        "the folder or its hidden files are gone, and a checkpoint's output may be \
                         in them; bring them back, or make the folder and start again to go on without",
                    )),
                };
            }
            opened => opened?,
        };
        let target = match File::options().write(true).open(path(&piece.target)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        match target {
            Some(mut target) if piece.offset > 0 && target.metadata()?.len() >= piece.offset => {
                staged.seek(SeekFrom::Start(piece.skipped()))?;
                target.seek(SeekFrom::Start(piece.offset))?;
                io::copy(&mut staged, &mut target)?;
                target.sync_data()?;
                fs::remove_file(path(&piece.staged))?;
                Ok(true)
            }
            _ => {
                fs::rename(path(&piece.staged), path(&piece.alone))?;
                Ok(piece.offset == 0)
            }
        }
    }

    fn sweep(&self) {
        for name in self.series.names(&self.prefix, STAGED).unwrap_or_default() {
            let epoch =
                name[self.prefix.len()..].split('.').next().and_then(|epoch| epoch.parse().ok());
            if epoch.is_some_and(|epoch: u64| epoch < self.epoch) {
                // One that stays is only clutter.
                let _ = fs::remove_file(self.series.folder.join(name));
            }
        }
    }
}

impl Piece {
    /// The bytes at its start that its target has already.
    fn skipped(&self) -> u64 {
        if self.offset == 0 { 0 } else { self.header_bytes }
    }
}
