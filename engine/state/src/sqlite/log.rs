//! Telling whether a write-ahead log can be trusted. SQLite itself replays any log into any file,
//! and drops all that follows a damaged frame without a word.
//!
//! Two stamps tie a log to its file. Each time the log starts afresh, the older stamp is renewed
//! and goes into the main file. The log then has only `file`, which says what both should be. So
//! at least one stamp is read from the main file, and in another file it has another value.

use std::path::Path;

use rusqlite::Connection;

use crate::error::Result;

pub(super) const RENEW_STAMP: &str = "
    UPDATE file SET older_stamp = newer_stamp, newer_stamp = random();
    UPDATE stamp_a SET stamp = newer_stamp FROM file WHERE stamp != older_stamp;
    UPDATE stamp_b SET stamp = newer_stamp FROM file WHERE stamp != older_stamp;";

/// The sizes are those of <https://www.sqlite.org/fileformat2.html#walformat>.
const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

pub(super) fn has_own_stamps(connection: &Connection) -> Result<bool> {
    let query = "SELECT count(*) = 1 FROM file, stamp_a AS a, stamp_b AS b
        WHERE (a.stamp = older_stamp AND b.stamp = newer_stamp)
            OR (b.stamp = older_stamp AND a.stamp = newer_stamp)";
    Ok(connection.query_one(query, [], |row| row.get(0))?)
}

/// Whether SQLite would drop commits that had reached the disk.
pub(super) fn has_lost_commits(path: &Path, page_bytes: usize) -> bool {
    let find = || first_loss(&std::fs::read(path).ok()?, page_bytes);
    // A log that is being written can look broken, but not twice in the same place.
    find().is_some_and(|place| find() == Some(place))
}

/// The header, and the number of the damaged frame. Only the last commit can be torn by a crash,
/// since each is synced before the next begins.
fn first_loss(log: &[u8], page_bytes: usize) -> Option<([u8; HEADER_BYTES], usize)> {
    let (header, rest) = log.split_first_chunk::<HEADER_BYTES>()?;
    let frames: Vec<&[u8]> = rest.chunks_exact(FRAME_HEADER_BYTES + page_bytes).collect();
    let commits = |frames: &[&[u8]], salt: &[u8]| {
        frames.iter().filter(|frame| frame[4..8] != [0; 4] && frame[8..16] == *salt).count()
    };
    let mut checksum = Checksum { is_big_endian: header[3] & 1 == 1, sums: [0; 2] };
    if checksum.add(&header[..24]) != header[24..] {
        return (commits(&frames, &frames.first()?[8..16]) > 0).then_some((*header, 0));
    }
    let salt = &header[16..24];
    let broken = frames.iter().position(|frame| {
        checksum.add(&frame[..8]);
        frame[8..16] != *salt || checksum.add(&frame[FRAME_HEADER_BYTES..]) != frame[16..24]
    })?;
    let is_commit = frames[broken][4..8] != [0; 4];
    (commits(&frames[broken + 1..], salt) + usize::from(is_commit) > 1).then_some((*header, broken))
}

/// It runs on from the header through all frames.
struct Checksum {
    is_big_endian: bool,
    sums: [u32; 2],
}

impl Checksum {
    /// Gives the sums so far, as a log stores them.
    fn add(&mut self, bytes: &[u8]) -> [u8; 8] {
        let word = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let [first, second] = &mut self.sums;
        for [a, b] in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
            *first = first.wrapping_add(word(*a)).wrapping_add(*second);
            *second = second.wrapping_add(word(*b)).wrapping_add(*first);
        }
        (u64::from(*first) << 32 | u64::from(*second)).to_be_bytes()
    }
}
