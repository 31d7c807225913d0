//! Gzip with the same bytes as Go's `compress/gzip` gives at its default level.
//!
//! The result of `base64gzip` ends up in arguments such as user data, where other bytes would
//! replace a server. The format (RFC 1951 and 1952) leaves a compressor many choices, and no crate
//! makes Go's. So each limit and each way to break a tie in here is part of the result.

mod block;
mod huffman;
mod matches;

use block::BlockWriter;
use matches::Matcher;

/// No name, no time, and an unknown operating system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

pub fn compress(input: &[u8]) -> Vec<u8> {
    let (mut matcher, mut writer) = (Matcher::new(input), BlockWriter::default());
    while let Some(block) = matcher.next_block() {
        writer.write(&block);
    }
    let mut checksum = flate2::Crc::new();
    checksum.update(input);
    let trailer = [checksum.sum(), checksum.amount()].map(u32::to_le_bytes);
    [&HEADER, &writer.finish()[..], trailer.as_flattened()].concat()
}
