//! Runs the binary with memory, CPU and disk limits, and with a read-only journal.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use serde_json::json;

use super::{CliFixture, CommandOutput, build_sale, run_command};

/// 10 s of CPU time and 256 MB of data, which is ample for a debug build.
const ULIMIT_COMMAND: &str = "ulimit -t 10 -d 256000";

impl CliFixture {
    /// Runs a bash command line in which `$0` is the binary.
    fn run_shell(&self, line: &str) -> CommandOutput {
        let mut shell = Command::new("bash");
        run_command(
            shell
                .args(["-c", line, env!("CARGO_BIN_EXE_talonario")])
                .current_dir(&self.directory)
                .env_remove("TALONARIO_KEYRING"),
        )
    }

    fn assert_issued_in_sequence(&self, input: &str, count: i64) {
        let output = self.issue(input, "--wait 60");
        assert_eq!(
            (output.exit_code, output.collect_field("number")),
            (0, (1..=count).collect()),
            "{}",
            output.stderr
        );
        assert_eq!(self.sandbox.vouchers().len() as i64, count);
    }
}

fn build_sales_input(count: i64) -> String {
    (0..count).map(|index| build_sale(&index.to_string()).to_string() + "\n").collect()
}

#[test]
fn issue_with_oversized_sale_names_limit_and_continues() {
    let build_sale_with_lines = |count| {
        let mut sale = build_sale("lines");
        sale["lines"] = json!(vec![sale["lines"][0].clone(); count]);
        sale["buyer"] = json!({"id_type": "dni", "id": 12_345_678});
        sale.to_string()
    };
    let cases = [
        (build_sale(&"k".repeat(129)).to_string(), "1 to 128 characters"),
        (build_sale_with_lines(10_001), "1 to 10000 lines"),
        (build_sale(&"k".repeat(9 << 20)).to_string(), "limit of 8 MiB"),
        (format!(r#"{{"key": "deep", "lines": {}}}"#, "[".repeat(1_000_000)), "64 levels"),
    ];
    let fixture = CliFixture::new();
    for (oversized_sale, expected_message) in cases {
        fixture.write_file(
            "input",
            [build_sale(&"k".repeat(128)).to_string(), oversized_sale, build_sale("last").to_string()]
                .join("\n"),
        );
        let output = fixture.run_shell(&format!("{ULIMIT_COMMAND}; $0 issue input --json"));
        assert_eq!(
            output.collect_field("number"),
            json!([1, null, 2]),
            "{expected_message}: {}",
            output.stderr
        );
        assert!(output.parse_json_lines()[1].to_string().contains(expected_message), "{expected_message}");
    }
    fixture.write_file("input", build_sale_with_lines(10_000));
    assert_eq!(
        fixture.run_shell(&format!("{ULIMIT_COMMAND}; $0 issue input --json")).collect_field("number"),
        json!([3])
    );

    for (prefix, expected_message) in [("{", "limit of 8 MiB"), ("[", "limit of 32 MiB")] {
        let output = fixture.run_shell(&format!(
            "{ULIMIT_COMMAND}; (echo -n '{prefix}'; head -c 400M /dev/zero | tr '\\0' 1) | $0 issue -"
        ));
        assert!(
            output.exit_code > 0 && (output.stdout + &output.stderr).contains(expected_message),
            "{expected_message}"
        );
    }
}

#[test]
fn ask_with_oversized_response_names_limit() {
    let cases = [
        ("", "<a>x</a>", usize::MAX, "limit of 16 MiB"),
        ("", "<a>", 1_000_000, "64 levels"),
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>", " ", 1, "DTD"),
    ];
    for (prefix, chunk, repeat_count, expected_message) in cases {
        let (fixture, server) = (CliFixture::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        fixture.edit_config(&fixture.sandbox.url(), &format!("http://{}", server.local_addr().unwrap()));
        std::thread::spawn(move || {
            let (mut stream, _) = server.accept()?;
            let mut request = Vec::new();
            while !request.ends_with(b"Envelope>") {
                Read::take(&mut stream, 1).read_to_end(&mut request)?;
            }
            let mut stream = std::io::BufWriter::new(stream);
            write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{prefix}")?;
            (0..repeat_count).try_for_each(|_| stream.write_all(chunk.as_bytes()))
        });
        let output = fixture.run_shell(&format!("{ULIMIT_COMMAND}; $0 ask servers"));
        assert!(
            output.exit_code > 0 && output.stderr.contains(expected_message),
            "{expected_message}: {}",
            output.stderr
        );
    }
}

#[test]
fn issue_with_full_disk_fails_and_rerun_completes() {
    for kilobytes in [400, 700, 1_000, 1_300] {
        let (fixture, input) = (CliFixture::new(), build_sales_input(1_000));
        fixture.edit_config("[timing]", "[timing]\nlease_ms = 100");
        fixture.write_file("input", &input);
        let output =
            fixture.run_shell(&format!("trap '' XFSZ; ulimit -f {kilobytes}; $0 issue input --json"));
        assert!(
            output.exit_code > 0 && output.stderr.contains("the database cannot be used"),
            "{kilobytes}: {}",
            output.stderr
        );
        fixture.assert_issued_in_sequence(&input, 1_000);
    }
}

#[test]
fn issue_with_read_only_journal_fails_until_writable() {
    let fixture = CliFixture::new();
    fixture.assert_issued_in_sequence(&build_sales_input(1), 1);
    let journal = fixture.directory.path().join("journal.db");
    let set_mode = |mode| std::fs::set_permissions(&journal, PermissionsExt::from_mode(mode)).unwrap();
    let is_root = journal.metadata().unwrap().uid() == 0;
    let issue = format!(
        "{} $0 issue input --json",
        if is_root { "setpriv --bounding-set=-dac_override" } else { "" }
    );
    fixture.write_file("input", build_sales_input(2));
    set_mode(0o444);
    let output = fixture.run_shell(&issue);
    assert!(output.exit_code > 0 && output.stderr.contains("read-only"), "{}", output.stderr);
    assert_eq!(fixture.sandbox.vouchers().len(), 1);
    set_mode(0o644);
    assert_eq!(fixture.run_shell(&issue).collect_field("number"), json!([1, 2]));
}

#[test]
fn status_and_doctor_with_full_disk_report_unwritable_journal() {
    let fixture = CliFixture::new();
    fixture.assert_issued_in_sequence(&build_sales_input(1), 1);
    // The limit allows SQLite's 32 KiB index and a small commit, but not a sale.
    let run_with_full_disk =
        |command| fixture.run_shell(&format!("trap '' XFSZ; ulimit -f 40; $0 {command}"));
    fixture.write_file("input", build_sale("second").to_string());
    assert_eq!(run_with_full_disk("issue input").exit_code, 2);
    for (command, expected_exit_code) in [("status", 2), ("doctor", 1)] {
        let output = run_with_full_disk(command);
        assert!(output.stdout.contains("[journal_unwritable]"), "{}{}", output.stdout, output.stderr);
        assert_eq!((output.exit_code, fixture.run(command).exit_code), (expected_exit_code, 0));
    }
}
