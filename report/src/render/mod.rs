//! Renderers. They lay out what the analysis computed.

pub mod terminal;
pub(crate) mod text;
