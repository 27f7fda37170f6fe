//! A service over SQLite, with one connection for each thread of its pool.
//!
//! It listens on 127.0.0.1:50051, or where `PENSTOCK_LISTEN` says. Try:
//!
//! ```sh
//! sqlite-provider notes.db &
//! curl --json '{"text": "buy milk"}' http://127.0.0.1:50051/notes.v1.Notes/Add
//! ```

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Parser;
use penstock_provider::{PerThread, Provider, ReplySender, Request, Response, Status};
use rusqlite::Connection;

mod proto {
    penstock_proto::include_protos!();
}
use proto::notes::v1::{NewNote, Note, Notes, NotesService, Query};

/// A caller that stops reading gives up its thread, and with it a connection, after this long.
const SLOW_READER: Duration = Duration::from_secs(10);

struct Notebook {
    connection: PerThread<Connection>,
}

impl Notebook {
    /// Creates the table if need be. Each thread opens its own connection later.
    fn open(file: &Path) -> rusqlite::Result<Self> {
        // With a write-ahead log, readers and the writer do not wait for each other.
        Connection::open(file)?.execute_batch(
            "PRAGMA journal_mode = WAL;
             CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL);",
        )?;
        let file = file.to_owned();
        let connection = PerThread::new(move || Connection::open(&file));
        Ok(Self { connection })
    }
}

impl Notes for Notebook {
    fn add(&self, request: Request<NewNote>) -> Result<Response<Note>, Status> {
        let text = request.into_inner().text;
        if text.trim().is_empty() {
            return Err(Status::invalid_argument("`text` is empty"));
        }
        let id = self.connection.with(|connection| {
            let sql = "INSERT INTO notes (text) VALUES (?1)";
            connection.prepare_cached(sql)?.insert([&text])
        })?;
        let id = id.map_err(failed)?;
        Ok(Response::new(Note { id, text }))
    }

    fn search(&self, request: Request<Query>, replies: ReplySender<Note>) -> Result<(), Status> {
        self.connection.with(|connection| {
            let sql = "SELECT id, text FROM notes WHERE instr(text, ?1) > 0 ORDER BY id";
            let mut statement = connection.prepare_cached(sql).map_err(failed)?;
            let notes = statement.query_map([&request.get_ref().contains], |row| {
                Ok(Note {
                    id: row.get(0)?,
                    text: row.get(1)?,
                })
            });
            // Rows are read as the caller takes them, so a large result needs little memory.
            for note in notes.map_err(failed)? {
                replies.send_timeout(note.map_err(failed)?, SLOW_READER)?;
            }
            Ok(())
        })?
    }
}

fn failed(error: rusqlite::Error) -> Status {
    tracing::error!("SQLite: {error}");
    Status::internal("the database failed")
}

/// Serves notes.v1.Notes from a SQLite database.
#[derive(Parser)]
#[command(name = "sqlite-provider")]
struct Arguments {
    /// The database file, which is created if it is missing
    database: PathBuf,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let file = Arguments::parse().database;
    tracing_subscriber::fmt().init();
    let notebook = Notebook::open(&file).map_err(|error| format!("{}: {error}", file.display()))?;
    // Every thread connects before the provider is ready, and one that cannot stops the start.
    let connection = notebook.connection.clone();
    let notes = NotesService::new(notebook)
        .per_thread(&connection)
        .never_direct();
    Ok(Provider::new().service(notes).serve().await?)
}

/// A handler is a plain function, so its tests need no network, runtime or pool.
#[cfg(test)]
mod tests {
    use penstock_provider::Code;
    use penstock_provider::testing::TestCall;

    use super::*;

    fn add(notebook: &Notebook, text: &str) -> Result<Note, Status> {
        let request = Request::new(NewNote { text: text.into() });
        notebook.add(request).map(Response::into_inner)
    }

    fn search(notebook: &Notebook, call: &TestCall, contains: &str) -> Result<Vec<Note>, Status> {
        let request = call.request(Query {
            contains: contains.into(),
        });
        notebook.search(request, call.sender())?;
        Ok(call.take_replies())
    }

    #[test]
    fn finds_what_another_thread_added() {
        let folder = tempfile::tempdir().unwrap();
        let notebook = Notebook::open(&folder.path().join("notes.db")).unwrap();
        let add_all = || {
            ["buy milk", "it's 100% done", "sell milk"].map(|text| add(&notebook, text).unwrap())
        };
        let [buy, done, sell] = std::thread::scope(|scope| scope.spawn(add_all).join().unwrap());

        assert_eq!(
            search(&notebook, &TestCall::new(), "milk").unwrap(),
            [buy, sell]
        );
        assert_eq!(search(&notebook, &TestCall::new(), "%").unwrap(), [done]);
    }

    #[test]
    fn refuses_an_empty_note_and_stops_when_the_caller_leaves() {
        let folder = tempfile::tempdir().unwrap();
        let notebook = Notebook::open(&folder.path().join("notes.db")).unwrap();
        assert_eq!(
            add(&notebook, " ").unwrap_err().code(),
            Code::InvalidArgument
        );

        add(&notebook, "buy milk").unwrap();
        let call = TestCall::new();
        call.cancel();
        assert_eq!(
            search(&notebook, &call, "").unwrap_err().code(),
            Code::Cancelled
        );
    }
}
