//! Attributes and lints mean what they meant.

pub mod caller {
    #[track_caller]
    #[::phasetime::timed(crate::Phase::Shape)]
    fn below() -> u32 { std::panic::Location::caller().line() }
    #[::phasetime::timed(crate::Phase::Shape)]
    #[track_caller]
    fn above() -> u32 { std::panic::Location::caller().line() }
    pub fn check() { assert_eq!((below(), above()), (line!(), line!())); }
}

pub mod inner_attrs {
    #[::phasetime::timed(crate::Phase::Shape)]
    fn shout() -> u8 {
        //! An inner doc comment is an inner attribute too.
        #![allow(non_snake_case)]
        let Volume = 10;
        Volume + 1
    }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn shout_later() -> u8 {
        #![allow(non_snake_case)]
        let Volume = 11;
        Volume + 1
    }
    pub fn check() { assert_eq!((shout(), crate::run(shout_later())), (11, 12)); }
}

#[forbid(unused_braces)]
pub mod one_line {
    #[::phasetime::timed(crate::Phase::Shape)]
    fn lanes() -> usize { 16 }
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn lanes_later() -> usize { 32 }
    pub fn check() { assert_eq!(lanes() + crate::run(lanes_later()), 48); }
}

/// The Clippy lints apply only under clippy-driver. `forbid` also rejects any `allow` that a macro
/// adds.
#[forbid(unreachable_code, clippy::suspicious_else_formatting, clippy::unreachable)]
#[forbid(clippy::let_with_type_underscore, clippy::used_underscore_binding, clippy::let_unit_value)]
pub mod no_new_lints {
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn sign(n: i8, _unused: u8) -> char { if n < 0 { '-' } else { '+' } }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn bytes(text: &str) -> impl Iterator<Item = u8> + '_ { text.bytes() }
    pub fn check() { assert_eq!((crate::run(sign(-1, 0)), bytes("ab").count()), ('-', 2)); }
}

/// If the attribute hides a lint, the `expect` goes unfulfilled and the build fails.
pub mod old_lints_survive {
    #[expect(dead_code)]
    #[::phasetime::timed(crate::Phase::Shape)]
    fn orphan() {}
    #[expect(clippy::needless_return)]
    #[::phasetime::timed(crate::Phase::Shape)]
    fn wordy(n: u8) -> u8 { return n + 1; }
    pub fn check() { assert_eq!(wordy(1), 2); }
}

#[forbid(unreachable_patterns, unused_mut, unused_parens, unused_braces, unused_results)]
#[forbid(unreachable_code, unused_qualifications, missing_docs, clippy::pedantic)]
pub mod strict {
    use crate::{Event, Phase};
    use phasetime::{count, enter, record, scope, switch, time, timed};
    #[timed(Phase::Shape)]
    fn items_first() -> u8 {
        use std::convert::identity;
        const STEP: u8 = if true { 2 } else { 0 };
        #[derive(Clone, Copy)]
        struct Unit<const N: u8 = { 2 - 1 }>;
        fn base<const N: u8>(_: Unit<N>) -> u8 { N }
        identity(base(Unit::<1>) + STEP)
    }
    #[timed(Phase::Shape, key = n)]
    async fn counts_up(mut n: u8) -> u8 {
        const STEP: u8 = 1;
        crate::pause().await;
        n += STEP;
        n
    }
    fn every_macro(n: u8) -> u8 {
        scope!(Phase::Shape, key = n);
        let mut guard = enter!(Phase::Shape);
        switch!(guard, Phase::Shape, flops = 1);
        guard.finish();
        count!(Event::Seen);
        record!(Phase::Shape, std::time::Duration::ZERO);
        if n == 0 { time!(Phase::Shape, return 0); }
        match n {
            1 => time!(Phase::Shape, unimplemented!("{}", n.to_string().len())),
            2 => time!(Phase::Shape, std::process::exit(i32::from(n))),
            _ => time!(Phase::Shape, { n }),
        }
    }
    pub fn check() { assert_eq!(items_first() + crate::run(counts_up(1)) + every_macro(3), 8); }
}

pub mod unused_survives {
    #[expect(unused_variables)]
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn variable(spare: u8) {}
    #[expect(unused_mut)]
    #[::phasetime::timed(crate::Phase::Shape)]
    async fn mutability(mut n: u8) -> u8 { n }
    pub fn check() { crate::run(variable(crate::run(mutability(1)))); }
}
