//! Notices when a run meets a setting that is not emulated.
