//! The length of the union of any number of intervals, in bounded memory.

/// At this many pieces, the older ones are fused until about half as many are left.
const MAX_PIECES: usize = 256;
/// The newest pieces stay apart, as other threads have yet to hand in their intervals of that time.
const NEWEST_PIECES: usize = 64;

/// The time that intervals cover. They are expected roughly in the order of their ends.
///
/// To bound its memory, it fuses old intervals into pieces that are only partly covered. The result
/// stays exact unless two such pieces overlap, or an interval starts or ends inside one. The piece
/// is then taken to be evenly covered.
#[derive(Clone, Default)]
pub struct Coverage {
    /// The pieces are in order, and do not overlap.
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy)]
struct Piece {
    start: u64,
    end: u64,
    /// The ticks that intervals cover in it. That is its whole length, unless it was fused from
    /// several.
    covered: u64,
}

impl Piece {
    #[inline(always)]
    fn full(start: u64, end: u64) -> Self {
        Self { start, end, covered: end - start }
    }

    fn len(&self) -> u64 {
        self.end - self.start
    }

    fn is_full(&self) -> bool {
        self.covered == self.len()
    }

    /// Scales `ticks` by the fraction of this piece that is covered.
    fn share_of(&self, ticks: u64) -> u64 {
        (u128::from(self.covered) * u128::from(ticks) / u128::from(self.len().max(1))) as u64
    }

    /// Cuts off and returns the part before `at`.
    fn cut(&mut self, at: u64) -> Self {
        let head = Self { start: self.start, end: at, covered: self.share_of(at - self.start) };
        (self.start, self.covered) = (at, self.covered - head.covered);
        head
    }
}

impl Coverage {
    pub fn ticks(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.covered).sum()
    }

    #[inline]
    pub fn add(&mut self, start: u64, end: u64) {
        if self.pieces.last().is_none_or(|last| last.end < start) {
            self.pieces.push(Piece::full(start, end));
        } else {
            self.join(start, end);
        }
        self.keep_bounded();
    }

    pub fn add_all(&mut self, other: &Self) {
        other.pieces.iter().for_each(|&piece| self.overlay(piece));
        self.fuse_where(|_, piece, next| {
            piece.is_full() && next.is_full() && piece.end == next.start
        });
        self.keep_bounded();
    }

    pub fn clear(&mut self) {
        self.pieces.clear();
    }

    /// Adds an interval that does not come after all the pieces.
    #[inline(never)]
    fn join(&mut self, start: u64, end: u64) {
        let new = Piece::full(start, end);
        while self.pieces.last().is_some_and(|last| new.start <= last.start && last.end <= new.end)
        {
            self.pieces.pop();
        }
        match self.pieces.last_mut() {
            Some(last) if last.is_full() && (last.start..=last.end).contains(&new.start) => {
                last.end = last.end.max(new.end);
                last.covered = last.len();
            }
            _ => self.overlay(new),
        }
    }

    /// Lays `rest` over the pieces from left to right, and fills the gaps between them.
    fn overlay(&mut self, mut rest: Piece) {
        let mut at = self.pieces.partition_point(|old| old.end <= rest.start);
        while rest.len() > 0 {
            let next_start = self.pieces.get(at).map_or(u64::MAX, |old| old.start);
            let piece = match self.pieces.get_mut(at).filter(|_| next_start <= rest.start) {
                None => Some(rest.cut(next_start.min(rest.end))),
                Some(old) if old.is_full() => {
                    rest.cut(old.end.min(rest.end));
                    None
                }
                Some(old) if old.start < rest.start => Some(old.cut(rest.start)),
                Some(old) => {
                    let new = rest.cut(old.end.min(rest.end));
                    let mut both = old.cut(new.end);
                    both.covered += new.share_of(both.len() - both.covered);
                    if old.len() == 0 {
                        self.pieces.remove(at);
                    }
                    Some(both)
                }
            };
            piece.into_iter().for_each(|piece| self.pieces.insert(at, piece));
            at += 1;
        }
    }

    #[inline]
    fn keep_bounded(&mut self) {
        if self.pieces.len() >= MAX_PIECES {
            self.fuse_oldest(self.pieces.len() - NEWEST_PIECES, MAX_PIECES / 2 - NEWEST_PIECES);
        }
    }

    /// Fuses pieces until no more than about `count` are left.
    pub fn shorten_to(&mut self, count: usize) {
        if self.pieces.len() > count {
            self.fuse_oldest(self.pieces.len(), count);
        }
    }

    /// Fuses neighbours among the `oldest` pieces, until about `count` of them are left at most.
    #[inline(never)]
    fn fuse_oldest(&mut self, oldest: usize, count: usize) {
        // Any two neighbours that stay apart are then longer than this together.
        let longest = (self.pieces[oldest - 1].end - self.pieces[0].start) / (count as u64 / 2);
        self.fuse_where(|at, piece, next| at < oldest && next.end - piece.start <= longest);
    }

    /// Offers `should_fuse` each piece after the first, with its position and the one before it.
    fn fuse_where(&mut self, should_fuse: impl Fn(usize, &Piece, &Piece) -> bool) {
        let mut at = 0;
        self.pieces.dedup_by(|next, piece| {
            at += 1;
            let fuses = should_fuse(at, piece, next);
            if fuses {
                (piece.end, piece.covered) = (next.end, piece.covered + next.covered);
            }
            fuses
        });
    }
}
