//! The `grpc-timeout` header: at most eight digits and a unit.

use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use tonic::Status;

use super::header::{GRPC_TIMEOUT, find};

const MAX_DIGITS: usize = 8;
const LONGEST: Duration = Duration::from_hours(99_999_999);

/// Each unit's letter and nanoseconds, finest first.
const UNITS: [(u8, u64); 6] = [
    (b'n', 1),
    (b'u', 1_000),
    (b'm', 1_000_000),
    (b'S', 1_000_000_000),
    (b'M', 60_000_000_000),
    (b'H', 3_600_000_000_000),
];

/// The time-out that a request's metadata asks for, if any.
pub fn read_timeout(metadata: &HeaderMap) -> Result<Option<Duration>, Status> {
    let parse = |value| {
        parse_timeout(value)
            .ok_or_else(|| Status::internal(format!("grpc-timeout {value:?} is malformed")))
    };
    find(metadata, &GRPC_TIMEOUT).map(parse).transpose()
}

/// Reads a `grpc-timeout` value; `None` if it is malformed.
///
/// Old versions of Dubbo write more than eight digits, so any number is read, up to the longest time
/// that eight can say.
pub fn parse_timeout(value: &HeaderValue) -> Option<Duration> {
    let (letter, digits) = value.as_bytes().split_last()?;
    let (_, nanos) = UNITS.iter().find(|(unit, _)| unit == letter)?;
    let count = digits.iter().try_fold(0u128, |count, &digit| {
        let digit = char::from(digit).to_digit(10)?;
        Some((count * 10 + u128::from(digit)).min(LONGEST.as_nanos()))
    })?;
    let nanos = (count * u128::from(*nanos)).min(LONGEST.as_nanos());
    (!digits.is_empty()).then(|| Duration::from_nanos_u128(nanos))
}

/// Writes a `grpc-timeout` value, rounded down to the finest unit that fits.
pub fn format_timeout(timeout: Duration) -> HeaderValue {
    let most = 10u128.pow(MAX_DIGITS as u32) - 1;
    let (count, letter) = UNITS
        .iter()
        .map(|&(letter, nanos)| (timeout.as_nanos() / u128::from(nanos), letter))
        .find(|&(count, _)| count <= most)
        .unwrap_or((most, b'H'));
    HeaderValue::try_from(format!("{}{}", count as u32, char::from(letter)))
        .expect("digits and a letter are a valid value")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &'static str) -> Option<Duration> {
        parse_timeout(&HeaderValue::from_static(text))
    }

    #[test]
    fn reads_every_unit_and_refuses_the_rest() {
        assert_eq!(parse("7n"), Some(Duration::from_nanos(7)));
        assert_eq!(parse("7u"), Some(Duration::from_micros(7)));
        assert_eq!(parse("7m"), Some(Duration::from_millis(7)));
        assert_eq!(parse("7S"), Some(Duration::from_secs(7)));
        assert_eq!(parse("7M"), Some(Duration::from_secs(420)));
        assert_eq!(parse("99999999H"), Some(Duration::from_hours(99_999_999)));
        for bad in ["", "S", "7", "7s", "+7S", "-7S", "1.5S", "1 S"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn reads_more_than_eight_digits_up_to_the_longest_time() {
        assert_eq!(parse("123456789n"), Some(Duration::from_nanos(123_456_789)));
        assert_eq!(
            parse("2147483647m"),
            Some(Duration::from_millis(2_147_483_647))
        );
        assert_eq!(
            parse("9999999999999999999999999999999999999999H"),
            Some(LONGEST)
        );
    }

    #[test]
    fn writes_at_most_eight_digits() {
        assert_eq!(format_timeout(Duration::from_millis(99)), "99000000n");
        assert_eq!(format_timeout(Duration::from_secs(3)), "3000000u");
        assert_eq!(format_timeout(Duration::MAX), "99999999H");
    }
}
