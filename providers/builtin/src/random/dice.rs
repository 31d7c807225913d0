//! Numbers for `random_integer` and `random_shuffle`.
//!
//! A seed must give what the original provider gives, so a seeded draw follows Go's `math/rand`:
//! an additive generator, `s[n + 607] = s[n] + s[n + 334]` modulo 2⁶⁴.

use std::sync::LazyLock;

const LENGTH: usize = 607;
const LAG: usize = 334;

type Register = [u64; LENGTH];

pub(super) struct Dice(Option<Box<Seeded>>);

impl Dice {
    /// No seed, or an empty one, gives different numbers each time.
    pub fn new(seed: Option<&str>) -> Self {
        Self(seed.filter(|seed| !seed.is_empty()).map(|seed| Box::new(Seeded::new(crc64(seed)))))
    }

    /// A number from 0 to `most`, both included.
    pub fn up_to(&mut self, most: u64) -> u64 {
        let Some(seeded) = &mut self.0 else { return rand::random_range(0..=most) };
        let choices = u128::from(most) + 1;
        let bits = match choices {
            ..0x8000_0000 => 31,
            0x8000_0000..=0x8000_0000_0000_0000 => 63,
            _ => 64,
        };
        // Draws from the last, partial run of choices would favour the low ones.
        let fair = (1_u128 << bits) / choices * choices;
        loop {
            let word = seeded.next();
            let draw = u128::from(if bits == 64 { word } else { word << 1 >> (64 - bits) });
            if draw < fair {
                return (draw % choices) as u64;
            }
        }
    }

    /// The positions below `length`, in a random order.
    pub fn permutation(&mut self, length: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..length).collect();
        (0..length).for_each(|at| order.swap(at, self.up_to(at as u64) as usize));
        order
    }
}

/// CRC-64 with the ISO polynomial.
fn crc64(text: &str) -> i64 {
    let shift = |crc: u64, _| (crc >> 1) ^ ((crc & 1) * 0xD800_0000_0000_0000);
    (!text.bytes().fold(!0, |crc, byte| (0..8).fold(crc ^ u64::from(byte), shift))).cast_signed()
}

struct Seeded {
    register: Register,
    drawn: usize,
}

/// Where the register keeps `s[n]`.
fn slot(n: usize) -> usize {
    (LENGTH + LAG - 1 - n % LENGTH) % LENGTH
}

impl Seeded {
    fn new(seed: i64) -> Self {
        static WARM: LazyLock<Register> = LazyLock::new(warm_register);
        let cold = cold_register(seed, 20);
        Self { register: std::array::from_fn(|at| cold[at] ^ WARM[at]), drawn: 0 }
    }

    fn next(&mut self) -> u64 {
        let (oldest, lagged) = (slot(self.drawn), slot(self.drawn + LAG));
        self.drawn += 1;
        self.register[oldest] = self.register[oldest].wrapping_add(self.register[lagged]);
        self.register[oldest]
    }
}

/// Fills each word with three draws of a Lehmer generator, `spread` bits apart.
fn cold_register(seed: i64, spread: u32) -> Register {
    const MODULUS: u64 = (1 << 31) - 1;
    let mut state = match seed.rem_euclid(MODULUS.cast_signed()) {
        0 => 89_482_311,
        rest => rest.cast_unsigned(),
    };
    let mut next = || {
        state = state * 48_271 % MODULUS;
        state
    };
    for _ in 0..20 {
        next();
    }
    std::array::from_fn(|_| (next() << (2 * spread)) ^ (next() << spread) ^ next())
}

/// Go mixes every seed with the register as it stands after 7.8 × 10¹² draws from seed 1. The
/// recurrence is linear, so repeated squaring modulo its polynomial jumps straight there.
fn warm_register() -> Register {
    const DRAWS: u64 = 7_800_000_000_000;
    let mut power = vec![1_u64];
    for bit in (0..=DRAWS.ilog2()).rev() {
        let shift = (DRAWS >> bit & 1) as usize;
        let mut square = vec![0_u64; 2 * power.len()];
        for (at, factor) in power.iter().enumerate() {
            for (sum, term) in square[at + shift..].iter_mut().zip(&power) {
                *sum = sum.wrapping_add(factor.wrapping_mul(*term));
            }
        }
        for degree in (LENGTH..square.len()).rev() {
            for lower in [degree - LENGTH, degree - LENGTH + LAG] {
                square[lower] = square[lower].wrapping_add(square[degree]);
            }
        }
        square.truncate(LENGTH);
        power = square;
    }

    let mut start = Seeded { register: cold_register(1, 10), drawn: 0 };
    let mut sequence: Vec<u64> = (0..LENGTH).map(|n| start.register[slot(n)]).collect();
    sequence.extend((0..LENGTH).map(|_| start.next()));
    let mut register = [0; LENGTH];
    for n in 0..LENGTH {
        let terms = power.iter().zip(&sequence[n..]).map(|(a, b)| a.wrapping_mul(*b));
        register[slot((DRAWS % LENGTH as u64) as usize + n)] = terms.fold(0, u64::wrapping_add);
    }
    register
}
