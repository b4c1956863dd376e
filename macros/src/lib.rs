//! The attributes and macros of phasetime.
