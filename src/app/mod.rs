//! The interface as a process: the terminal and the event loop.

mod terminal;
