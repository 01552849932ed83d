//! Migrates the database whose URL is its argument and prints the progress, so that a test can kill it.

use talonario::Database;

fn main() -> talonario::Result<()> {
    let url = std::env::args().nth(1).expect("usage: migrator_process URL");
    Database::new(&url)?.migrate_with_progress(None, |progress| println!("{progress}")).map(drop)
}
