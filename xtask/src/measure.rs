//! Small measures that the benchmarks share.

use std::io::{self, BufRead};

use crate::Result;

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// The most memory that a living process has had resident, in MiB. It needs Linux.
pub fn peak_memory(process: u32) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let line = line.ok_or("the process has ended")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

/// The sum of the peaks of a process and of its children. Pages that they share count for each.
pub fn peak_memory_with_children(process: u32) -> Result<f64> {
    let parent = format!("PPid:\t{process}\n");
    let all = std::fs::read_dir("/proc")?.flatten();
    let children = all.filter_map(|entry| {
        let status = std::fs::read_to_string(entry.path().join("status")).ok()?;
        entry.file_name().to_str().filter(|_| status.contains(&parent))?.parse().ok()
    });
    children.chain([process]).map(peak_memory).sum()
}

/// The body of the next HTTP request or reply, which must give its length.
pub fn read_http_body(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let head = reader.lines().map_while(io::Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.last().ok_or(io::ErrorKind::UnexpectedEof)?];
    reader.read_exact(&mut body).map(|()| body)
}
