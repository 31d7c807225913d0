//! Splitting the input into blocks of literal bytes and repeats of earlier text.

const SHORTEST_REPEAT: usize = 4;
const LONGEST_REPEAT: usize = 258;
const LONGEST_DISTANCE: usize = 32 << 10;
/// The shortest repeat is worth its code only up to this distance.
const NEAR: usize = 4 << 10;
/// A repeat this long is taken without looking for a longer one at the next byte.
const TAKEN_AT_ONCE: usize = 16;
/// A repeat this long ends the search.
const LONG_ENOUGH: usize = 128;
const MOST_CANDIDATES: usize = 128;
const BLOCK_TOKENS: usize = 16 << 10;
const HASH_BITS: u32 = 17;
const HASH_FACTOR: u32 = 0x1e35_a7bd;

#[derive(Clone, Copy)]
pub enum Token {
    Byte(u8),
    Repeat(Repeat),
}

#[derive(Clone, Copy)]
pub struct Repeat {
    pub length: usize,
    pub distance: usize,
}

pub struct Block<'a> {
    pub tokens: Vec<Token>,
    /// The bytes that the tokens stand for, unless some have left the window.
    pub bytes: Option<&'a [u8]>,
}

pub struct Matcher<'a> {
    input: &'a [u8],
    /// Where the next token starts.
    position: usize,
    /// The best repeat at `position`.
    repeat: Option<Repeat>,
    /// Go holds 64 KiB of the input at a time, from here on, and cannot look further back.
    window_start: usize,
    /// For each hash of four bytes, the last position that has it.
    latest: Vec<Option<u32>>,
    /// For each of the last 32 Ki positions, the one before it with the same hash.
    earlier: Vec<Option<u32>>,
}

impl<'a> Matcher<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let (latest, earlier) = (vec![None; 1 << HASH_BITS], vec![None; LONGEST_DISTANCE]);
        let mut matcher =
            Self { input, position: 0, repeat: None, window_start: 0, latest, earlier };
        matcher.record(0);
        matcher
    }

    pub fn next_block(&mut self) -> Option<Block<'a>> {
        let (start, mut tokens) = (self.position, Vec::new());
        let mut is_in_window = true;
        while self.position < self.input.len() && tokens.len() < BLOCK_TOKENS {
            let token = self.next_token();
            is_in_window = start >= self.window_start;
            tokens.push(token);
            // After a repeat, the next position has not been searched yet.
            if let Token::Repeat(_) = token {
                self.repeat = self.visit(self.position, true);
            }
        }
        let bytes = is_in_window.then(|| &self.input[start..self.position]);
        (!tokens.is_empty()).then_some(Block { tokens, bytes })
    }

    /// A repeat is given up for a longer one that starts at the next byte.
    fn next_token(&mut self) -> Token {
        let (at, here) = (self.position, self.repeat);
        let next = self.visit(at + 1, here.is_none_or(|here| here.length < TAKEN_AT_ONCE));
        match here.filter(|here| next.is_none_or(|next| next.length <= here.length)) {
            Some(repeat) => {
                self.position += repeat.length;
                for inside in at + 2..self.position {
                    self.record(inside);
                }
                Token::Repeat(repeat)
            }
            None => {
                (self.position, self.repeat) = (at + 1, next);
                Token::Byte(self.input[at])
            }
        }
    }

    /// Moves the window on if it is nearly used up, records the position, and may search there.
    fn visit(&mut self, at: usize, searches: bool) -> Option<Repeat> {
        let window_end = self.window_start + 2 * LONGEST_DISTANCE;
        if window_end < self.input.len() && window_end - at < SHORTEST_REPEAT + LONGEST_REPEAT {
            self.window_start += LONGEST_DISTANCE;
        }
        let candidate = self.record(at).filter(|_| searches)?;
        self.best_repeat(at, candidate)
    }

    /// Notes the hash at a position, and gives the previous position that has it.
    fn record(&mut self, at: usize) -> Option<usize> {
        let word = u32::from_be_bytes(*self.input.get(at..)?.first_chunk()?);
        let hash = word.wrapping_mul(HASH_FACTOR) >> (u32::BITS - HASH_BITS);
        let previous = self.latest[hash as usize].replace(at as u32);
        self.earlier[at % LONGEST_DISTANCE] = previous;
        previous.map(|previous| previous as usize)
    }

    /// The longest repeat, and of those the nearest.
    fn best_repeat(&self, at: usize, nearest: usize) -> Option<Repeat> {
        let ahead = &self.input[at..self.input.len().min(at + LONGEST_REPEAT)];
        let furthest = at.saturating_sub(LONGEST_DISTANCE).max(self.window_start);
        // `at` has taken over the slot of the position that is a whole distance back.
        let before = |from: &usize| {
            let previous = self.earlier[from % LONGEST_DISTANCE].filter(|_| *from > furthest);
            previous.map(|previous| previous as usize)
        };
        let candidates = std::iter::successors(Some(nearest), before).take(MOST_CANDIDATES);
        let (mut best, mut to_beat) = (None, SHORTEST_REPEAT - 1);
        for from in candidates.take_while(|from| *from >= furthest) {
            if self.input[from + to_beat] != ahead[to_beat] {
                continue;
            }
            let length = ahead.iter().zip(&self.input[from..]).take_while(|(a, b)| a == b).count();
            let distance = at - from;
            if length > to_beat && (length > SHORTEST_REPEAT || distance <= NEAR) {
                (best, to_beat) = (Some(Repeat { length, distance }), length);
                if length >= LONG_ENOUGH.min(ahead.len()) {
                    break;
                }
            }
        }
        best
    }
}
