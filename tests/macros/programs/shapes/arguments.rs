//! Patterns, receivers and the order of drops.

pub mod drop_args {
    use crate::{Loud, note, notes};
    fn look(_: &Loud) { note("body"); }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn plain(used: Loud, _: Loud, _spare: Loud) { look(&used); }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn later(used: Loud, _: Loud, _spare: Loud) { crate::pause().await; look(&used); }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn maybe_moved(first: Loud, _second: Loud, give: bool) { if give { drop(first); } }
    pub fn check() {
        plain(Loud("a"), Loud("b"), Loud("c"));
        assert_eq!(notes(), ["body", "c", "b", "a"]);
        let future = later(Loud("a"), Loud("b"), Loud("c"));
        assert!(notes().is_empty(), "nothing is dropped before the first poll");
        crate::run(future);
        assert_eq!(notes(), ["body", "c", "b", "a"]);
        // Cancelled half way.
        assert!(crate::step(std::pin::pin!(later(Loud("a"), Loud("b"), Loud("c")))).is_pending());
        assert_eq!(notes(), ["c", "b", "a"]);
        crate::run(maybe_moved(Loud("a"), Loud("b"), false));
        assert_eq!(notes(), ["b", "a"]);
    }
}

pub mod patterns {
    struct Span { from: u8, to: u8 }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn mix(Span { from, to }: Span, &(r#type, _): &(u8, u8), all @ [head, ..]: [u8; 2]) -> u8 {
        to - from + r#type + head + all[1]
    }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn halves((ref left, mut right): (String, usize)) -> usize { right += left.len(); right }
    pub fn check() {
        assert_eq!(mix(Span { from: 1, to: 3 }, &(10, 0), [100, 20]), 132);
        assert_eq!(crate::run(halves(("ab".into(), 1))), 3);
    }
}

/// Each function is compared with a twin that has no annotation.
pub mod drop_twins {
    use crate::{Loud, note, notes, pause};
    use std::{cell::RefCell, future::Future};
    struct Pair { left: Loud, right: Loud }
    fn pair() -> Pair { Pair { left: Loud("left"), right: Loud("right") } }
    macro_rules! twins {
        ($($member:item)*) => {
            struct Plain(Loud, Loud);
            impl Plain { $($member)* }
            struct Timed(Loud, Loud);
            #[::phasetime::timed(crate::Phase::Shape)]
            impl Timed { $($member)* }
        };
    }
    twins! {
        async fn one_field(self, _spare: Loud) { pause().await; drop(self.1); note("body"); }
        async fn untouched(self: Box<Self>, _: Loud) { pause().await; note("body"); }
        async fn changed(mut self) { self.0 = Loud("new"); pause().await; }
        async fn partial(&self, (_, _b): (Loud, Loud), Pair { right: _r, .. }: Pair, _c: Loud) {
            pause().await;
        }
        async fn by_reference(&self, Pair { ref mut left, ref right }: Pair, _last: Loud) {
            left.0 = right.0;
            pause().await;
        }
        async fn tail(&self, cell: RefCell<Loud>) -> usize {
            let _local = Loud("local");
            pause().await;
            cell.borrow().0.len() + Loud("temp").0.len()
        }
        fn sync_tail(self, _argument: Loud) -> usize { let _local = Loud("local"); Loud("temp").0.len() }
    }
    /// What is dropped when the future is dropped after `polls` polls.
    fn drops(future: impl Future, polls: usize) -> Vec<&'static str> {
        let mut future = Box::pin(future);
        for _ in 0..polls { let _ = crate::step(future.as_mut()); }
        note("cancel");
        drop(future);
        notes()
    }
    macro_rules! story {
        ($type:ident, $polls:expr) => {{
            let new = || $type(Loud("first"), Loud("second"));
            let kept = std::mem::ManuallyDrop::new(new());
            [
                drops(new().one_field(Loud("spare")), $polls),
                drops(Box::new(new()).untouched(Loud("spare")), $polls),
                drops(new().changed(), $polls),
                drops(kept.partial((Loud("a"), Loud("b")), pair(), Loud("c")), $polls),
                drops(kept.by_reference(pair(), Loud("last")), $polls),
                drops(kept.tail(RefCell::new(Loud("cell"))), $polls),
                drops(std::future::ready(new().sync_tail(Loud("argument"))), 0),
            ]
        }};
    }
    pub fn check() {
        for polls in 0..=2 { assert_eq!(story!(Timed, polls), story!(Plain, polls)); }
    }
}

/// Options may name any argument, and one that only they name is not unused.
pub mod in_options {
    use crate::Phase;
    use phasetime::timed;
    struct Path<T>(T);
    #[timed(Phase::Shape, key = id, bytes = name.len() as u64)]
    async fn route(Path((id, mut name)): Path<(u32, String)>) -> String { name.push('!'); name }
    #[timed(Phase::Shape, key = phasetime::intern(&format!("user {user}")), items = batch)]
    async fn only_there(user: u8, batch: u64) {}
    #[timed(Phase::Shape, key = layer)]
    fn only_there_sync(layer: usize) {}
    #[timed(Phase::Shape, items = rest.size_hint().0 as u64, key = rest.peek().map_or(0, |n| *n))]
    async fn mutable(mut rest: std::iter::Peekable<std::ops::Range<u8>>) -> usize { rest.count() }
    #[timed(*phase)]
    async fn chosen(phase: &Phase) {}
    pub fn check() {
        assert_eq!(crate::run(route(Path((1, "a".into())))), "a!");
        crate::run(only_there(1, 2));
        only_there_sync(3);
        assert_eq!(crate::run(mutable((0..3).peekable())), 3);
        crate::run(chosen(&Phase::Shape));
    }
}

pub mod argument_attributes {
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn sum(
        #[cfg(false)] absent: Missing,
        #[cfg(false)] (gone, too): Missing,
        #[cfg(true)] present: u8,
        #[allow(unused_variables)] allowed: u8,
        #[expect(unused_variables)] expected: u8,
        #[cfg_attr(true, allow(unused_variables))] (left, right): (u8, u8),
    ) -> u8 { present + left }
    pub fn check() { assert_eq!(crate::run(sum(1, 0, 0, (2, 0))), 3); }
}
