//! Finds and compiles `.proto` files, and remembers where each came from.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::path::{self, Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, FileDescriptor, ReflectMessage};
use protox::file::{File, FileResolver, GoogleFileResolver};

use super::Error;

/// The import name of the framework's options, which users need no copy of.
pub(super) const OPTIONS_FILE: &str = "penstock/options.proto";
const OPTIONS_SOURCE: &str = include_str!("../../proto/penstock/options.proto");

/// Paths on disk, by import name.
type Paths = BTreeMap<String, PathBuf>;

/// The compiled files, with all that they import.
pub(super) struct Sources {
    pub(super) pool: DescriptorPool,
    paths: Paths,
}

impl Sources {
    pub(super) fn load(files: &[&Path], includes: &[&Path]) -> Result<Self, Error> {
        if files.is_empty() {
            return Err(Error::new("no .proto files were given to compile"));
        }
        let paths = Rc::new(RefCell::new(Paths::new()));
        let mut compiler = protox::Compiler::with_file_resolver(Resolver {
            includes: includes.iter().map(PathBuf::from).collect(),
            paths: Rc::clone(&paths),
        });
        for file in files {
            compiler
                .open_file(import_name(file, includes)?)
                .map_err(|error| describe(&error, &paths.borrow(), includes))?;
        }
        Ok(Self {
            pool: compiler.descriptor_pool(),
            paths: paths.take(),
        })
    }

    /// Every file that was read from disk.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.values().map(PathBuf::as_path)
    }

    /// `file:line:column` of the element at `path`, or of the nearest one around it.
    pub(super) fn place(&self, file: &FileDescriptor, path: &[i32]) -> String {
        let name = self.paths.get(file.name());
        let name = name
            .map_or(Path::new(file.name()), PathBuf::as_path)
            .display();
        let source = file.file_descriptor_proto().source_code_info.iter();
        let nearest = source
            .flat_map(|info| &info.location)
            .filter(|location| path.starts_with(&location.path))
            .max_by_key(|location| location.path.len());
        match nearest.map(|location| location.span.as_slice()) {
            Some([line, column, ..]) => format!("{name}:{}:{}", line + 1, column + 1),
            _ => name.to_string(),
        }
    }
}

/// Encodes a `FileDescriptorSet` of `file` and its imports, each after those that it needs.
pub(super) fn descriptor_set(file: &FileDescriptor) -> Vec<u8> {
    fn append(file: &FileDescriptor, seen: &mut HashSet<String>, set: &mut Vec<u8>) {
        if !seen.insert(file.name().to_owned()) {
            return;
        }
        for import in file.dependencies() {
            append(&import, seen, set);
        }
        // `prost_types` would drop custom options; a dynamic message keeps them.
        let schema = file.file_descriptor_proto().descriptor();
        let mut message = DynamicMessage::decode(schema, file.encode_to_vec().as_slice())
            .expect("a compiled file decodes");
        message.clear_field_by_name("source_code_info");
        prost::encoding::bytes::encode(1, &message.encode_to_vec(), set);
    }
    let mut set = Vec::new();
    append(file, &mut HashSet::new(), &mut set);
    set
}

/// The name by which other files would import `file`.
fn import_name(file: &Path, includes: &[&Path]) -> Result<PathBuf, Error> {
    let find = |name: &Path| {
        let mut candidates = includes.iter().map(|include| include.join(name));
        candidates.find(|candidate| candidate.is_file())
    };
    let fail = |cause: String| Err(Error::at(file.display(), cause));
    // Joining to "." makes an empty include mean the current folder.
    let absolute = |path: &Path| path::absolute(Path::new(".").join(path)).ok();
    let name = includes.iter().find_map(|include| {
        let file = absolute(file)?;
        Some(file.strip_prefix(absolute(include)?).ok()?.to_owned())
    });
    match name {
        Some(name) if file.is_file() => match find(&name) {
            Some(first) if absolute(&first) != absolute(file) => fail(format!(
                "hidden by {}, which has the same import name; reorder the include folders",
                first.display()
            )),
            _ => Ok(name),
        },
        // As with protoc, a file may be given by its import name.
        _ if file.is_relative() && find(file).is_some() => Ok(file.to_owned()),
        _ if file.is_file() => fail(format!(
            "not inside any include folder ({}); add its folder to them",
            list(includes)
        )),
        _ => fail("no such file (a build script's paths start at its Cargo.toml)".to_owned()),
    }
}

fn list(includes: &[&Path]) -> String {
    format!("{includes:?}")
}

/// Words protox's error with the file's path, which an editor can open, in place of its import name.
fn describe(error: &protox::Error, paths: &Paths, includes: &[&Path]) -> Error {
    // Only the `Debug` form has the line and column.
    let mut message = format!("{error:?}");
    if let Some((name, path)) = error.file().and_then(|name| paths.get_key_value(name))
        && let Some(rest) = message.strip_prefix(name.as_str())
    {
        message = format!("{}{rest}", path.display());
    }
    if error.is_file_not_found() {
        message = format!("{message} in the include folders ({})", list(includes));
    }
    Error::new(message)
}

/// Looks in the include folders, then among the built-in files.
struct Resolver {
    includes: Vec<PathBuf>,
    paths: Rc<RefCell<Paths>>,
}

impl FileResolver for Resolver {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        for path in self.includes.iter().map(|include| include.join(name)) {
            match fs::read_to_string(&path) {
                Ok(text) => {
                    self.paths.borrow_mut().insert(name.to_owned(), path);
                    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
                    return File::from_source(name, &text);
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(protox::Error::new(Error::at(path.display(), error))),
            }
        }
        if name == OPTIONS_FILE {
            return File::from_source(name, OPTIONS_SOURCE);
        }
        GoogleFileResolver::new().open_file(name)
    }
}
