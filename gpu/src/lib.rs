//! Device time for phasetime.
