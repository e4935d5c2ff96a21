//! The peer of ../read_records.c: parses every record in time order and prints the same line.

use linux_perf_data::linux_perf_event_reader::{EventRecord, SampleRecord};
use linux_perf_data::{PerfFileReader, PerfFileRecord};
use std::{env, error::Error, fs::File, io::BufReader};

/// BufReader's default of 8 KiB would cost the peer a system call for every stack dump.
const BUFFER_SIZE: usize = 256 * 1024;

fn sample_checksum(sample: &SampleRecord) -> u64 {
    let fields = [
        sample.ip,
        sample.tid.map(|tid| u64::from(tid as u32)),
        sample.timestamp,
        sample.period,
        sample.raw.map(|raw| raw.len() as u64),
    ];
    let callchain = sample
        .callchain
        .iter()
        .flat_map(|chain| (0..chain.len()).map(|index| chain.get(index)));
    fields
        .into_iter()
        .chain(callchain)
        .flatten()
        .fold(0, u64::wrapping_add)
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("usage: read-records FILE")?;
    let input = BufReader::with_capacity(BUFFER_SIZE, File::open(path)?);
    let PerfFileReader {
        mut perf_file,
        mut record_iter,
    } = PerfFileReader::parse_file(input)?;

    let (mut samples, mut checksum) = (0u64, 0u64);
    while let Some(record) = record_iter.next_record(&mut perf_file)? {
        match record {
            PerfFileRecord::EventRecord { record, .. } => {
                if let EventRecord::Sample(sample) = record.parse()? {
                    samples += 1;
                    checksum = checksum.wrapping_add(sample_checksum(&sample));
                }
            }
            PerfFileRecord::UserRecord(record) => {
                record.parse()?;
            }
        }
    }
    println!("samples={samples} checksum={checksum}");
    Ok(())
}
