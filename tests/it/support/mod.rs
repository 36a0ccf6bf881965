pub mod home;
pub mod mock;
pub mod pty;
pub mod served;
pub mod servers;
