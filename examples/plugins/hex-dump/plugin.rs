//! Writes a hex dump of each crashing input, with nothing but the C ABI and no crate.
mod abi;

use abi::*;
use std::mem::size_of;
use std::ptr::{null, null_mut};

/// A string literal with a NUL at its end.
macro_rules! text {
    ($literal:expr) => {
        concat!($literal, "\0").as_ptr().cast()
    };
}

fn hex_dump(bytes: &[u8]) -> String {
    let line = |(index, row): (usize, &[u8])| {
        let pairs: String = row.iter().map(|byte| format!(" {byte:02x}")).collect();
        format!("{:08x}{pairs}\n", index * 16)
    };
    bytes.chunks(16).enumerate().map(line).collect()
}

unsafe extern "C" fn dump(_step: *const Step, host: &Host, task: Task) -> i32 {
    // A batch holds one artifact unless the step asks for more.
    let input = *(host.inputs)(task, text!("pov/1"), null_mut());
    let data = (host.read)(task, input);
    if data.is_null() {
        return FAILED;
    }
    let dump = hex_dump(std::slice::from_raw_parts(data, (*input).bytes as usize));
    let output = Output {
        size: size_of::<Output>() as u32,
        kind: text!("hex-dump/1"),
        data: dump.as_ptr(),
        bytes: dump.len() as u64,
    };
    if (host.emit)(task, &output).is_null() {
        return FAILED;
    }
    OK
}

/// The descriptor must live as long as the process.
fn forever<T>(value: T) -> *const T {
    Box::into_raw(Box::new(value))
}

fn list_of<T>(item: *const T) -> List<T> {
    forever([item, null()]).cast()
}

#[no_mangle]
pub extern "C" fn crs_entry() -> *const Plugin {
    let input = Input {
        size: size_of::<Input>() as u32,
        mode: EACH,
        kind: text!("pov/1"),
    };
    let step = Step {
        size: size_of::<Step>() as u32,
        flags: 0,
        name: text!("dump"),
        description: null(),
        consumes: list_of(forever(input)),
        produces: list_of(text!("hex-dump/1")),
        cores: 0,
        max_cores: 0,
        memory_mb: 0,
        timeout_seconds: 0,
        prepare: None,
        run: dump,
    };
    let kind = Type {
        size: size_of::<Type>() as u32,
        descriptor: text!(
            r#"{"id": "hex-dump/1", "description": "A crashing input in hex.",
                "media_type": "text/plain", "path": "hex/{id}.txt"}"#
        ),
    };
    forever(Plugin {
        size: size_of::<Plugin>() as u32,
        abi_major: 1,
        abi_minor: 0,
        name: text!("hex-dump"),
        version: text!("1.0"),
        role: null(),
        description: text!("Dumps each crashing input in hex."),
        options: null(),
        types: list_of(forever(kind)),
        steps: list_of(forever(step)),
    })
}
