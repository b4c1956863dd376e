//! A step's label. Nearly all are thrown away, so writing one does not allocate.

use std::fmt::{self, Display, Write};

const MAX_BYTES: usize = 120;

#[derive(Clone)]
pub struct Label {
    bytes: [u8; MAX_BYTES],
    len: usize,
    is_cut: bool,
}

impl Default for Label {
    #[inline]
    fn default() -> Self {
        Self { bytes: [0; MAX_BYTES], len: 0, is_cut: false }
    }
}

impl Label {
    #[inline]
    pub fn of(text: &dyn Display) -> Self {
        let mut label = Self::default();
        // If the text fails half way, that half is still of use.
        let _ = write!(label, "{text}");
        label
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn text(&self) -> Option<String> {
        let text = std::str::from_utf8(&self.bytes[..self.len]).ok().filter(|_| self.len > 0)?;
        Some(format!("{text}{}", if self.is_cut { "..." } else { "" }))
    }
}

impl Write for Label {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = if self.is_cut { 0 } else { text.len().min(MAX_BYTES - self.len) };
        let fitting = (0..=room).rfind(|&len| text.is_char_boundary(len)).unwrap_or(0);
        self.bytes[self.len..][..fitting].copy_from_slice(&text.as_bytes()[..fitting]);
        self.len += fitting;
        self.is_cut |= fitting < text.len();
        Ok(())
    }
}
