//! Renderers. They lay out what the analysis computed.

pub(crate) mod text;
