//! Logarithms and powers that round at the same steps as Go's do on x86-64. The system's library
//! differs in the last bit, which shows in the digits and decides `floor(log(243, 3))`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// The natural logarithm, by the method of FreeBSD's `log`.
pub fn log(x: f64) -> f64 {
    /// The logarithm of 2, as a short part and the rest.
    const LN_2: (f64, f64) = (0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10);
    /// The coefficients of a polynomial in `s * s`, at its odd and its even powers.
    const ODD: [f64; 4] = [
        0.666_666_666_666_673_5,
        0.285_714_287_436_623_9,
        0.181_835_721_616_180_5,
        0.147_981_986_051_165_86,
    ];
    const EVEN: [f64; 3] =
        [0.399_999_999_994_094_2, 0.222_221_984_321_497_84, 0.153_138_376_992_093_73];
    const FRACTION_MASK: u64 = (1 << 52) - 1;
    if !x.is_finite() || x <= 0.0 {
        return x.ln();
    }
    // Like Go, this splits a subnormal number as if it were a normal one.
    let mantissa = f64::from_bits(x.to_bits() & FRACTION_MASK | 0.5_f64.to_bits());
    let exponent = (x.to_bits() >> 52) as f64 - 1022.0;
    let (mantissa, exponent) = match mantissa < FRAC_1_SQRT_2 {
        true => (mantissa * 2.0, exponent - 1.0),
        false => (mantissa, exponent),
    };
    let excess = mantissa - 1.0;
    let s = excess / (2.0 + excess);
    let (square, half_square) = (s * s, 0.5 * excess * excess);
    let fourth = square * square;
    let horner = |terms: &[f64]| terms.iter().rfold(0.0, |sum, term| term + fourth * sum);
    let series = square * horner(&ODD) + fourth * horner(&EVEN);
    let small_parts = s * (half_square + series) + exponent * LN_2.1;
    exponent * LN_2.0 - (half_square - small_parts - excess)
}

/// `e` to the power `x`, by Shibata's method: a Taylor series for a sixteenth of the reduced
/// argument, squared four times. `x` must be small enough for a normal result.
fn exp(x: f64) -> f64 {
    /// The logarithm of 2, as a short part and the rest.
    const LN_2: (f64, f64) = (0.693_147_180_559_663, 2.823_529_056_303_157_7e-13);
    const FACTORIALS: [f64; 8] = [1.0, 2.0, 6.0, 24.0, 120.0, 720.0, 5_040.0, 40_320.0];
    let twos = (x * LOG2_E).round_ties_even();
    let reduced = (-twos).mul_add(LN_2.1, (-twos).mul_add(LN_2.0, x)) / 16.0;
    let series =
        FACTORIALS.iter().rfold(0.0, |sum, factorial| reduced.mul_add(sum, 1.0 / factorial));
    // This holds the power less one, which keeps its low bits.
    let excess = (0..3).fold(reduced * series, |excess, _| excess * (excess + 2.0));
    libm::ldexp(excess.mul_add(excess + 2.0, 1.0), twos as i32)
}

/// Takes the whole part of the power by repeated squaring, and the rest through `exp` and `log`.
pub fn pow(base: f64, power: f64) -> f64 {
    /// Past this binary exponent, the result is zero or infinite whatever follows.
    const FAR_OUT: i32 = 1 << 12;
    let (mut whole, mut fraction) = (power.abs().trunc(), power.abs().fract());
    let is_special = base == 0.0 || !base.is_finite() || whole >= 2_f64.powi(63);
    if is_special || (base < 0.0 && fraction != 0.0) {
        return base.powf(power);
    }
    if power.abs() == 0.5 {
        return if power > 0.0 { base.sqrt() } else { 1.0 / base.sqrt() };
    }
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1.0, fraction - 1.0);
    }
    // Each number is a mantissa and a binary exponent, so that no step overflows.
    let mut product = (if fraction == 0.0 { 1.0 } else { exp(fraction * log(base)) }, 0);
    let (mut square, mut bits) = (libm::frexp(base), whole as u64);
    while bits != 0 {
        if square.1.abs() > FAR_OUT {
            product.1 += square.1;
            break;
        }
        if bits % 2 == 1 {
            product = (product.0 * square.0, product.1 + square.1);
        }
        let (mantissa, shift) = libm::frexp(square.0 * square.0);
        (square, bits) = ((mantissa, 2 * square.1 + shift), bits / 2);
    }
    match power < 0.0 {
        true => libm::ldexp(1.0 / product.0, -product.1),
        false => libm::ldexp(product.0, product.1),
    }
}
