//! Huffman codes of limited length.

/// A code for each symbol: its bits in the order of writing, and how many there are.
pub struct Code {
    patterns: Vec<u16>,
    /// Zero for a symbol that has no code.
    pub lengths: Vec<u8>,
}

impl Code {
    /// The canonical code with these lengths (RFC 1951, 3.2.2).
    pub fn with_lengths(lengths: Vec<u8>) -> Self {
        let (mut patterns, mut next) = (vec![0; lengths.len()], 0_u32);
        for length in 1..16 {
            next <<= 1;
            for symbol in (0..lengths.len()).filter(|symbol| lengths[*symbol] == length) {
                patterns[symbol] = (next as u16).reverse_bits() >> (16 - length);
                next += 1;
            }
        }
        Self { patterns, lengths }
    }

    /// The best code for symbols that occur this often, by the package-merge algorithm.
    pub fn fitted_to(counts: &[usize], longest: usize) -> Self {
        let mut symbols: Vec<usize> = (0..counts.len()).filter(|it| counts[*it] > 0).collect();
        symbols.sort_by_key(|symbol| counts[*symbol]);
        // A row holds each symbol, and each pair from the row before. On a tie the pair is first.
        let leaves = symbols.iter().map(|symbol| (counts[*symbol], true));
        let mut rows: Vec<Vec<(usize, bool)>> = vec![leaves.clone().collect()];
        while rows.len() < longest.min(symbols.len().saturating_sub(1)) {
            let pairs = rows[rows.len() - 1].as_chunks().0.iter();
            let mut row: Vec<_> =
                pairs.map(|[a, b]| (a.0 + b.0, false)).chain(leaves.clone()).collect();
            row.sort_unstable();
            rows.push(row);
        }
        // A symbol's length is the number of rows in which it is among the items taken.
        let mut lengths = vec![0; counts.len()];
        let mut taken = (2 * symbols.len()).saturating_sub(2).max(symbols.len());
        for row in rows.iter().rev() {
            let leaves = row.iter().take(taken).filter(|(_, is_leaf)| *is_leaf).count();
            symbols[..leaves].iter().for_each(|symbol| lengths[*symbol] += 1);
            taken = 2 * (taken - leaves);
        }
        Self::with_lengths(lengths)
    }

    pub fn of(&self, symbol: usize) -> (usize, u32) {
        (self.patterns[symbol].into(), self.lengths[symbol].into())
    }

    /// The bits that symbols take if they occur this often.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, length)| count * usize::from(*length)).sum()
    }
}
