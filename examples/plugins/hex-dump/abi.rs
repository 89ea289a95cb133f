//! The part of <crs/plugin.h> that this plugin uses. A struct may end early: we never read past
//! the end of the host's, and the host takes the members that ours lack as zero.
use std::ffi::{c_char, c_void};

pub const OK: i32 = 0;
pub const FAILED: i32 = 1;
pub const EACH: u32 = 0;

pub type Text = *const c_char;
/// Ends with a null pointer.
pub type List<T> = *const *const T;
pub type Task = *const c_void;
pub type Callback = unsafe extern "C" fn(*const Step, &Host, Task) -> i32;

#[repr(C)]
pub struct Artifact {
    pub size: u32,
    pub is_folder: bool,
    pub id: Text,
    pub kind: Text,
    pub digest: Text,
    pub bytes: u64,
}

#[repr(C)]
pub struct Output {
    pub size: u32,
    pub kind: Text,
    pub data: *const u8,
    pub bytes: u64,
}

#[repr(C)]
pub struct Host {
    pub size: u32,
    pub abi_major: u16,
    pub abi_minor: u16,
    pub version: Text,
    pub inputs: unsafe extern "C" fn(Task, Text, *mut usize) -> List<Artifact>,
    pub find: unsafe extern "C" fn(Task, Text) -> *const Artifact,
    pub read: unsafe extern "C" fn(Task, *const Artifact) -> *const u8,
    pub path: unsafe extern "C" fn(Task, *const Artifact) -> Text,
    pub emit: unsafe extern "C" fn(Task, &Output) -> Text,
}

#[repr(C)]
pub struct Input {
    pub size: u32,
    pub mode: u32,
    pub kind: Text,
}

#[repr(C)]
pub struct Step {
    pub size: u32,
    pub flags: u32,
    pub name: Text,
    pub description: Text,
    pub consumes: List<Input>,
    pub produces: List<c_char>,
    pub cores: u32,
    pub max_cores: u32,
    pub memory_mb: u32,
    pub timeout_seconds: u32,
    pub prepare: Option<Callback>,
    pub run: Callback,
}

#[repr(C)]
pub struct Type {
    pub size: u32,
    pub descriptor: Text,
}

#[repr(C)]
pub struct Plugin {
    pub size: u32,
    pub abi_major: u16,
    pub abi_minor: u16,
    pub name: Text,
    pub version: Text,
    pub role: Text,
    pub description: Text,
    pub options: Text,
    pub types: List<Type>,
    pub steps: List<Step>,
}
