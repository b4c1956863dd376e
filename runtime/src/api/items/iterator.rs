//! The adaptor for iterators.

use core::fmt;
use core::iter::{FusedIterator, Product, Sum};

use super::EachItem;
use crate::IntoKey;

/// An iterator whose every `next` is a call, from [`timed_items`](crate::TimedExt::timed_items).
///
/// `nth`, `nth_back`, `count` and `last` are one call each, since an iterator may skip its items
/// there. With profiling off this is as large as `I`, and only passes calls on.
#[derive(Clone)]
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct TimedIterator<I, K = ()> {
    iterator: I,
    each: EachItem<K>,
}

impl<I, K> TimedIterator<I, K> {
    #[inline(always)]
    pub(super) fn new(iterator: I, each: EachItem<K>) -> Self {
        Self { iterator, each }
    }
}

/// Forwards methods that are timed as one call each.
macro_rules! as_one_call {
    ($(fn $name:ident[$($receiver:tt)*]($this:ident $(, $n:ident)?) -> $output:ty;)*) => {$(
        #[inline(always)]
        fn $name($($receiver)* $this $(, $n: usize)?) -> $output {
            let _call = $this.each.enter();
            $this.iterator.$name($($n)?)
        }
    )*};
}

/// Forwards methods that take many items, each of which is timed. While nothing is recorded, the
/// iterator's own versions run, which are often much quicker than a loop of `next`.
macro_rules! item_by_item {
    ($(
        fn $name:ident[$($generics:tt)*][$($receiver:tt)*]($this:ident $(, $argument:ident: $type:ty)*)
        -> $output:ty;
    )*) => {$(
        #[inline(always)]
        fn $name<$($generics)*>($($receiver)* $this $(, $argument: $type)*) -> $output {
            match $this.each.is_recorded() {
                true => OneByOne($this).$name($($argument),*),
                false => $this.iterator.$name($($argument),*),
            }
        }
    )*};
}

impl<I: Iterator, K: IntoKey> Iterator for TimedIterator<I, K> {
    type Item = I::Item;

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.iterator.size_hint()
    }

    as_one_call! {
        fn next[&mut](self) -> Option<I::Item>;
        fn nth[&mut](self, n) -> Option<I::Item>;
        fn count[](self) -> usize;
        fn last[](self) -> Option<I::Item>;
    }

    item_by_item! {
        fn fold[B, F: FnMut(B, I::Item) -> B][](self, first: B, f: F) -> B;
        fn for_each[F: FnMut(I::Item)][](self, f: F) -> ();
        fn collect[B: FromIterator<I::Item>][](self) -> B;
        fn sum[S: Sum<I::Item>][](self) -> S;
        fn product[P: Product<I::Item>][](self) -> P;
        fn all[F: FnMut(I::Item) -> bool][&mut](self, f: F) -> bool;
        fn any[F: FnMut(I::Item) -> bool][&mut](self, f: F) -> bool;
        fn find[F: FnMut(&I::Item) -> bool][&mut](self, f: F) -> Option<I::Item>;
        fn find_map[B, F: FnMut(I::Item) -> Option<B>][&mut](self, f: F) -> Option<B>;
        fn position[F: FnMut(I::Item) -> bool][&mut](self, f: F) -> Option<usize>;
    }
}

impl<I: DoubleEndedIterator, K: IntoKey> DoubleEndedIterator for TimedIterator<I, K> {
    as_one_call! {
        fn next_back[&mut](self) -> Option<I::Item>;
        fn nth_back[&mut](self, n) -> Option<I::Item>;
    }

    item_by_item! {
        fn rfold[B, F: FnMut(B, I::Item) -> B][](self, first: B, f: F) -> B;
        fn rfind[F: FnMut(&I::Item) -> bool][&mut](self, f: F) -> Option<I::Item>;
    }
}

impl<I: ExactSizeIterator, K: IntoKey> ExactSizeIterator for TimedIterator<I, K> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.iterator.len()
    }
}

impl<I: FusedIterator, K: IntoKey> FusedIterator for TimedIterator<I, K> {}

impl<I: fmt::Debug, K> fmt::Debug for TimedIterator<I, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iterator.fmt(f)
    }
}

/// Hides an iterator's own versions of methods such as `fold`, so that the default ones run and
/// every item goes through `next` or `next_back`.
struct OneByOne<I>(I);

impl<I: Iterator> Iterator for OneByOne<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for OneByOne<I> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<I::Item> {
        self.0.next_back()
    }
}
