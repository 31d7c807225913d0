//! Writing each block in the shortest of DEFLATE's three forms.

use super::huffman::Code;
use super::matches::{Block, Repeat, Token};

const END_OF_BLOCK: usize = 256;
const LITERAL_SYMBOLS: usize = 286;
const DISTANCE_SYMBOLS: usize = 30;
/// The order in which a header gives the code for code lengths.
const HEADER_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A value, and the number of bits that it takes.
type Field = (usize, u32);

/// The first three bits of a block: whether it is the last, and its form.
const STORED: Field = (0b000, 3);
const LAST_STORED: Field = (0b001, 3);
const FIXED: Field = (0b010, 3);
const DYNAMIC: Field = (0b100, 3);

/// A symbol of some code, and the plain bits that follow it.
#[derive(Clone, Copy)]
struct Symbol {
    number: usize,
    extra: Field,
}

impl Symbol {
    fn plain(number: usize) -> Self {
        Self { number, extra: (0, 0) }
    }

    /// Lengths and distances are coded in ranges, with `1 << step` ranges of each size.
    fn ranged(value: usize, step: u32, first: usize) -> Self {
        let bits = value.checked_ilog2().unwrap_or(0).saturating_sub(step);
        let number = first + ((bits as usize) << step) + (value >> bits);
        Self { number, extra: (value % (1 << bits), bits) }
    }

    /// The symbol of a byte or a length, and that of a distance.
    fn of(token: Token) -> (Self, Option<Self>) {
        match token {
            Token::Byte(byte) => (Self::plain(byte.into()), None),
            Token::Repeat(Repeat { length, distance }) => {
                let length = match length {
                    258 => Self::plain(LITERAL_SYMBOLS - 1),
                    _ => Self::ranged(length - 3, 2, END_OF_BLOCK + 1),
                };
                (length, Some(Self::ranged(distance - 1, 1, 0)))
            }
        }
    }
}

/// The two codes of a block, and the header that announces them.
struct Coding {
    header: Vec<Field>,
    literals: Code,
    distances: Code,
}

impl Coding {
    fn fixed() -> Self {
        let lengths = [vec![8; 144], vec![9; 112], vec![7; 24], vec![8; 8]].concat();
        let distances = Code::with_lengths(vec![5; DISTANCE_SYMBOLS]);
        Self { header: vec![FIXED], literals: Code::with_lengths(lengths), distances }
    }

    fn dynamic(counts: &Counts) -> Self {
        let literals = Code::fitted_to(&counts.literals, 15);
        let distances = Code::fitted_to(&counts.distances, 15);
        let used = [&literals, &distances].map(|code| without_last_zeros(&code.lengths));
        let runs = run_lengths(&used.concat());
        let mut run_counts = [0; HEADER_ORDER.len()];
        runs.iter().for_each(|run| run_counts[run.number] += 1);
        let run_code = Code::fitted_to(&run_counts, 7);
        let listed = HEADER_ORDER.map(|symbol| run_code.lengths[symbol]);
        let listed = &listed[..without_last_zeros(&listed).len().max(4)];
        let mut header =
            vec![DYNAMIC, (used[0].len() - 257, 5), (used[1].len() - 1, 5), (listed.len() - 4, 4)];
        header.extend(listed.iter().map(|length| (usize::from(*length), 3)));
        header.extend(runs.iter().flat_map(|run| [run_code.of(run.number), run.extra]));
        Self { header, literals, distances }
    }

    fn bits(&self, counts: &Counts) -> usize {
        let header: usize = self.header.iter().map(|(_, bits)| *bits as usize).sum();
        let symbols = self.literals.cost(&counts.literals) + self.distances.cost(&counts.distances);
        header + symbols + counts.extra_bits
    }
}

fn without_last_zeros(lengths: &[u8]) -> &[u8] {
    &lengths[..lengths.iter().rposition(|length| *length != 0).map_or(0, |last| last + 1)]
}

/// Code lengths, with the symbols 16 to 18 for runs (RFC 1951, 3.2.7). Each run is the longest.
fn run_lengths(lengths: &[u8]) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let (length, mut left) = (usize::from(run[0]), run.len());
        while left > 0 {
            let (number, covered, least, bits) = match (length, left) {
                (0, 11..) => (18, left.min(138), 11, 7),
                (0, 3..) => (17, left, 3, 3),
                (_, 3..) if left < run.len() => (16, left.min(6), 3, 2),
                _ => (length, 1, 1, 0),
            };
            symbols.push(Symbol { number, extra: (covered - least, bits) });
            left -= covered;
        }
    }
    symbols
}

/// How often a block has each symbol.
struct Counts {
    literals: [usize; LITERAL_SYMBOLS],
    distances: [usize; DISTANCE_SYMBOLS],
    extra_bits: usize,
}

impl Counts {
    fn of(tokens: &[Token]) -> Self {
        let (mut literals, mut distances) = ([0; LITERAL_SYMBOLS], [0; DISTANCE_SYMBOLS]);
        let mut extra_bits = 0;
        for (literal, distance) in tokens.iter().copied().map(Symbol::of) {
            literals[literal.number] += 1;
            extra_bits += literal.extra.1 as usize;
            if let Some(distance) = distance {
                distances[distance.number] += 1;
                extra_bits += distance.extra.1 as usize;
            }
        }
        literals[END_OF_BLOCK] = 1;
        // A header must give at least one distance. Go also counts it in the size of the block.
        if distances.iter().all(|count| *count == 0) {
            distances[0] = 1;
        }
        Self { literals, distances, extra_bits }
    }
}

#[derive(Default)]
pub struct BlockWriter {
    bytes: Vec<u8>,
    /// The bits that do not fill a byte yet.
    pending: Field,
}

impl BlockWriter {
    /// On a tie, the fixed code comes before a dynamic one, and both before stored bytes.
    pub fn write(&mut self, block: &Block<'_>) {
        let counts = Counts::of(&block.tokens);
        let coding =
            std::cmp::min_by_key(Coding::fixed(), Coding::dynamic(&counts), |it| it.bits(&counts));
        let is_shorter = |bytes: &&[u8]| {
            bytes.len() <= u16::MAX.into() && 8 * (bytes.len() + 5) < coding.bits(&counts)
        };
        if let Some(bytes) = block.bytes.filter(is_shorter) {
            return self.store(STORED, bytes);
        }
        coding.header.iter().for_each(|field| self.put(*field));
        for (literal, distance) in block.tokens.iter().copied().map(Symbol::of) {
            self.put_symbol(&coding.literals, literal);
            if let Some(distance) = distance {
                self.put_symbol(&coding.distances, distance);
            }
        }
        self.put_symbol(&coding.literals, Symbol::plain(END_OF_BLOCK));
    }

    /// Terraform flushes the stream and then closes it, and each step writes an empty block.
    pub fn finish(mut self) -> Vec<u8> {
        self.store(STORED, &[]);
        self.store(LAST_STORED, &[]);
        self.bytes
    }

    fn store(&mut self, header: Field, bytes: &[u8]) {
        self.put(header);
        self.put((0, (8 - self.pending.1) % 8));
        let length = bytes.len() as u16;
        self.bytes.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        self.bytes.extend(bytes);
    }

    fn put_symbol(&mut self, code: &Code, symbol: Symbol) {
        self.put(code.of(symbol.number));
        self.put(symbol.extra);
    }

    fn put(&mut self, (value, bits): Field) {
        let (mut pending, mut count) =
            (self.pending.0 | value << self.pending.1, self.pending.1 + bits);
        while count >= 8 {
            self.bytes.push(pending as u8);
            (pending, count) = (pending >> 8, count - 8);
        }
        self.pending = (pending, count);
    }
}
