//! LZ77 compression that runs in the compiler, so that the page's sources stay as they are written.
//!
//! An ASCII byte stands for itself, and any other follows `ESCAPE`. The rest repeat earlier text:
//! `10LLLLLL` and two bytes of distance, or for a short and near repeat, `11LLLDDD` and one.

const ESCAPE: u8 = 0b1000_0000;
const NEAR: u8 = 0b1100_0000;
const SHORTEST: usize = 4;
const LONGEST: usize = 63;
const HASH_BITS: u32 = 14;

/// Returns the text without indents, empty lines and the comments that start a line, and its length.
pub(super) const fn bare<const ROOM: usize>(text: &str) -> ([u8; ROOM], usize) {
    let (mut rest, mut kept, mut size) = (text.as_bytes(), [0; ROOM], 0);
    loop {
        match rest {
            [] => return (kept, size),
            [b' ' | b'\r' | b'\n', after @ ..] => rest = after,
            [b'/', b'*', ..] => {
                while let [_, after @ ..] = rest {
                    rest = after;
                    if let [b'*', b'/', after @ ..] = rest {
                        rest = after;
                        break;
                    }
                }
            }
            _ => {
                let (start, is_comment) = (size, matches!(rest, [b'/', b'/', ..]));
                while let [byte, after @ ..] = rest {
                    (kept[size], size, rest) = (*byte, size + 1, after);
                    if *byte == b'\n' {
                        break;
                    }
                }
                if is_comment {
                    size = start;
                }
            }
        }
    }
}

/// Returns the packed bytes, and how many there are. They must fit `ROOM`.
///
/// The compiler interprets this slowly, so it looks for repeats only where an earlier one started.
pub(super) const fn pack<const ROOM: usize>(text: &[u8]) -> ([u8; ROOM], usize) {
    let (mut packed, mut size, mut at) = ([0; ROOM], 0, 0);
    // Where the next eight bytes, and the next four, were last seen.
    let (mut eights, mut fours) = ([0; 1 << HASH_BITS], [0; 1 << HASH_BITS]);
    let end = text.len();
    while at < end {
        let (mut from, mut length) = (0, 0);
        if let Some(next) = text.split_at(at).1.first_chunk() {
            let next = u64::from_le_bytes(*next);
            let (long, short) = (hash(next), hash(next << 32));
            from = if eights[long] > 0 && text[eights[long]] == text[at] {
                eights[long]
            } else {
                fours[short]
            };
            (eights[long], fours[short]) = (at, at);
            if from < at && at - from <= u16::MAX as usize {
                let most = if end - at < LONGEST { end - at } else { LONGEST };
                while length < most && text[from + length] == text[at + length] {
                    length += 1;
                }
            }
        }
        let [low, high] = ((at - from) as u16).to_le_bytes();
        if length >= SHORTEST && length < SHORTEST + 8 && high < 8 {
            [packed[size], packed[size + 1]] =
                [NEAR | ((length - SHORTEST) as u8) << 3 | high, low];
            (size, at) = (size + 2, at + length);
        } else if length >= SHORTEST {
            [packed[size], packed[size + 1], packed[size + 2]] = [ESCAPE | length as u8, low, high];
            (size, at) = (size + 3, at + length);
        } else {
            if text[at] >= ESCAPE {
                packed[size] = ESCAPE;
                size += 1;
            }
            packed[size] = text[at];
            (size, at) = (size + 1, at + 1);
        }
    }
    (packed, size)
}

const fn hash(bytes: u64) -> usize {
    (bytes.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HASH_BITS)) as usize
}

pub(super) fn unpack(mut packed: &[u8]) -> String {
    let mut text = Vec::new();
    loop {
        let (length, distance);
        (length, distance, packed) = match *packed {
            [ESCAPE, byte, ref rest @ ..] | [byte @ ..ESCAPE, ref rest @ ..] => {
                text.push(byte);
                (0, [0, 0], rest)
            }
            [mark @ NEAR..=u8::MAX, low, ref rest @ ..] => {
                (SHORTEST as u8 + (mark >> 3 & 7), [low, mark & 7], rest)
            }
            [mark, low, high, ref rest @ ..] => (mark - ESCAPE, [low, high], rest),
            _ => return String::from_utf8(text).unwrap_or_default(),
        };
        for _ in 0..length {
            text.push(text[text.len() - usize::from(u16::from_le_bytes(distance))]);
        }
    }
}

#[test]
fn the_assets_come_back_whole_from_half_the_room() {
    use super::{BARE, PACKED};
    assert!(unpack(&PACKED).as_bytes() == &BARE.0[..BARE.1]);
    assert!(PACKED.len() < BARE.1 / 2, "{} of {}", PACKED.len(), BARE.1);
}

#[test]
fn only_comments_and_indents_are_left_out() {
    let (kept, size) =
        bare::<80>("// a\n/**\n * b\n */\n* {\n\n  c: \"//d /* e */\";\r\n  /* f */\n}");
    assert_eq!(&kept[..size], b"* {\nc: \"//d /* e */\";\r\n}");
}
