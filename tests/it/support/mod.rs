pub mod home;
pub mod mock;
