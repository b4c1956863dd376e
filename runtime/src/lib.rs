//! phasetime
