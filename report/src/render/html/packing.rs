//! LZ77 compression that runs in the compiler, so that the page's sources stay as they are written.
//!
//! An ASCII byte stands for itself, and any other follows `ESCAPE`. The rest repeat earlier text:
//! `10LLLLLL` and two bytes of distance, or for a short and near repeat, `11LLLDDD` and one.

const ESCAPE: u8 = 0b1000_0000;
const NEAR: u8 = 0b1100_0000;
const SHORTEST: usize = 3;
const LONGEST: usize = 63;
const FARTHEST_NEAR: usize = (1 << 11) - 1;
const FARTHEST: usize = u16::MAX as usize;
/// A prime, so that every byte of a number counts in its remainder.
const SLOTS: u64 = 262_139;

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
/// The compiler interprets this slowly, and function calls most of all, so its loops make none.
pub(super) const fn pack<const ROOM: usize>(text: &[u8]) -> ([u8; ROOM], usize) {
    let (mut packed, mut size, mut at, end) = ([0; ROOM], 0, 0, text.len());
    // The next eight bytes as one number, and the text after those.
    let (first, mut after) = text.split_first_chunk().expect("the text is not tiny");
    let mut next = u64::from_be_bytes(*first);
    // Where each run of eight bytes, of five and of three was last seen.
    let unseen = [0; SLOTS as usize];
    let (mut eights, mut fives, mut threes) = (unseen, unseen, unseen);
    while at < end {
        let (byte, start) = (text[at], at);
        let mut from = eights[(next % SLOTS) as usize];
        if text[from] != byte || at - from > FARTHEST {
            from = fives[((next >> 24) % SLOTS) as usize];
        }
        if text[from] != byte || at - from > FARTHEST {
            from = threes[((next >> 40) % SLOTS) as usize];
        }
        let distance = at - from;
        // A distant repeat of three bytes would save nothing.
        let is_repeat = distance > 0
            && distance <= FARTHEST
            && at + SHORTEST < end
            && text[from] == byte
            && text[from + 1] == text[at + 1]
            && text[from + 2] == text[at + 2]
            && (distance <= FARTHEST_NEAR || text[from + 3] == text[at + 3]);
        let stop = if !is_repeat {
            at + 1
        } else if at + LONGEST < end {
            at + LONGEST
        } else {
            end
        };
        loop {
            eights[(next % SLOTS) as usize] = at;
            fives[((next >> 24) % SLOTS) as usize] = at;
            threes[((next >> 40) % SLOTS) as usize] = at;
            next <<= 8;
            if let [byte, rest @ ..] = after {
                next |= *byte as u64;
                after = rest;
            }
            at += 1;
            if at == stop || text[at - distance] != text[at] {
                break;
            }
        }
        let (length, low, high) = (at - start, distance as u8, (distance >> 8) as u8);
        if !is_repeat {
            if byte >= ESCAPE {
                packed[size] = ESCAPE;
                size += 1;
            }
            packed[size] = byte;
            size += 1;
        } else if length < SHORTEST + 8 && distance <= FARTHEST_NEAR {
            [packed[size], packed[size + 1]] =
                [NEAR | ((length - SHORTEST) as u8) << 3 | high, low];
            size += 2;
        } else {
            [packed[size], packed[size + 1], packed[size + 2]] = [ESCAPE | length as u8, low, high];
            size += 3;
        }
    }
    (packed, size)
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
