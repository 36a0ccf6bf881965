pub mod home;
pub mod mock;
pub mod pty;
pub mod servers;
