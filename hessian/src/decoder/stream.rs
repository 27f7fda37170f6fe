//! The decoder's state, and how it enters values and follows references within the limits.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use smallvec::SmallVec;

use crate::error::{Error, ErrorKind};
use crate::limits;
use crate::reader::{Chunks, Reader, Token};
use crate::value::{Class, Graph};

/// A type that can be read from Hessian2.
pub trait Decode: Sized {
    /// Reads exactly one value.
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error>;

    /// Reads the elements of a list or array, which for `byte` and `char` may be no list.
    #[doc(hidden)]
    fn decode_all(decoder: &mut Decoder<'_>) -> Result<Vec<Self>, Error> {
        decoder.elements()
    }
}

/// Reads a stream that holds one value and nothing more.
pub fn from_slice<T: Decode>(input: &[u8]) -> Result<T, Error> {
    let mut decoder = Decoder::new(input);
    let value = decoder.read()?;
    if !decoder.is_empty() {
        return Err(decoder.reader.malformed("more follows the value"));
    }
    Ok(value)
}

/// Reads values that share one set of class definitions and references. After an error, what more
/// it reads means nothing.
#[derive(Debug)]
pub struct Decoder<'a> {
    pub(crate) reader: Reader<'a>,
    /// The input again, if byte arrays may share it.
    shared: Option<&'a Bytes>,
    generic: bool,
    depth: usize,
    /// The address of the stack at the outermost value.
    stack: usize,
    /// Where the innermost open list, map or object begins.
    inside: usize,
    /// Where the references are that are being followed.
    following: SmallVec<[usize; 4]>,
    /// What following references has cost.
    copied: usize,
    /// The memory of the elements, boxes and dynamic values that have been read.
    built: usize,
    /// The fields of the classes that have been read; `None` for one that a later field hides.
    pub(super) fields: Vec<Option<&'a str>>,
    /// Where each class's `fields` start.
    pub(super) first_fields: SmallVec<[Option<usize>; 4]>,
    pub(super) dynamic: Option<Box<Dynamic>>,
}

/// What has been read as dynamic values, so that references to it share it.
#[derive(Debug, Default)]
pub(super) struct Dynamic {
    /// How many of the values handed out hold a cycle.
    pub(super) cyclic: usize,
    pub(super) graphs: Vec<Arc<Graph>>,
    /// The graph and node of the value that begins at each place.
    pub(super) nodes: BTreeMap<usize, (usize, usize)>,
    pub(super) classes: BTreeMap<usize, Arc<Class>>,
    pub(super) types: BTreeMap<u32, Arc<Class>>,
}

/// Like [`Decoder::new`], but a byte array in one chunk shares `input` and is not copied.
impl<'a> From<&'a Bytes> for Decoder<'a> {
    #[inline]
    fn from(input: &'a Bytes) -> Self {
        let mut decoder = Self::new(input);
        decoder.shared = Some(input);
        decoder
    }
}

impl<'a> Decoder<'a> {
    /// Starts at the beginning of a stream.
    #[inline]
    pub fn new(input: &'a [u8]) -> Self {
        Self {
            reader: Reader::new(input),
            shared: None,
            generic: false,
            depth: 0,
            stack: 0,
            inside: 0,
            following: SmallVec::new(),
            copied: 0,
            built: 0,
            fields: Vec::new(),
            first_fields: SmallVec::new(),
            dynamic: None,
        }
    }

    /// Also takes what callers of `$invoke` and JSON send: text for enums, numbers, booleans,
    /// times and UUIDs; numbers for decimals and dates; base64 for bytes.
    #[must_use]
    #[inline]
    pub fn generic(mut self, generic: bool) -> Self {
        self.generic = generic;
        self
    }

    /// Whether this takes what callers without the classes send.
    #[inline]
    pub fn is_generic(&self) -> bool {
        self.generic
    }

    /// How many bytes have been read.
    #[inline]
    pub fn position(&self) -> usize {
        self.reader.at
    }

    /// Whether all of the input has been read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.reader.at == self.reader.input.len()
    }

    /// Reads one value.
    #[inline]
    pub fn read<T: Decode>(&mut self) -> Result<T, Error> {
        T::decode(self)
    }

    /// Reads the next value if it is null, and tells whether it was.
    #[inline]
    pub fn read_null(&mut self) -> bool {
        self.reader.eat(b'N')
    }

    /// Reads a string or null, borrowing from the input where it can.
    #[inline]
    pub fn read_str(&mut self) -> Result<Option<Cow<'a, str>>, Error> {
        match self.reader.token()? {
            Token::Text(chunks) => self.reader.text(chunks).map(Some),
            Token::Null => Ok(None),
            other => Err(other.mismatch("a string")),
        }
    }

    /// Whether the next value is a string.
    #[inline]
    pub fn is_str(&self) -> bool {
        self.reader.is_text_next()
    }

    /// Whether the next value is a map itself, and not a reference to one.
    pub fn is_map(&mut self) -> bool {
        matches!(self.peek(), Ok(Token::Map { .. }))
    }

    /// Whether the next value is anything but a list, a map, an object or a reference to one.
    pub fn is_scalar(&mut self) -> bool {
        !matches!(
            self.peek(),
            Ok(Token::List { .. } | Token::Map { .. } | Token::Object(_) | Token::Reference(_))
        )
    }

    /// Passes over one value; later references to it still work. This allocates nothing unless
    /// the stream defines more than 16 classes or names more than 8 types of collection.
    #[inline]
    pub fn skip(&mut self) -> Result<(), Error> {
        self.skip_from(self.depth)
    }

    #[inline]
    fn skip_from(&mut self, depth: usize) -> Result<(), Error> {
        match self.reader.token()? {
            Token::List { len, .. } => self.skip_content(len.map(|len| len as usize), 1, depth),
            Token::Map { .. } => self.skip_content(None, 2, depth),
            Token::Object(class) => {
                self.skip_content(Some(self.reader.classes[class].fields), 1, depth)
            }
            end @ Token::End => Err(end.mismatch("a value")),
            _ => Ok(()),
        }
    }

    /// Skips `len` entries of `width` values, or entries up to an end.
    fn skip_content(
        &mut self,
        len: Option<usize>,
        width: usize,
        depth: usize,
    ) -> Result<(), Error> {
        if depth >= limits::DEPTH {
            return Err(limits::too_deep());
        }
        let mut done = 0;
        while self.has_more(len, done) {
            for _ in 0..width {
                self.skip_from(depth + 1)?;
            }
            done += 1;
        }
        Ok(())
    }

    /// Whether an entry follows the `done` that have been read, of `len` or up to an end.
    #[inline]
    pub(super) fn has_more(&mut self, len: Option<usize>, done: usize) -> bool {
        if !self.following.is_empty() {
            self.copied += limits::VALUE_COST;
        }
        match len {
            Some(len) => done < len,
            None => !self.reader.eat(b'Z'),
        }
    }

    /// Reads a value that is to be kept on the heap.
    #[inline]
    pub(crate) fn read_kept<T: Decode>(&mut self) -> Result<T, Error> {
        self.build(size_of::<T>())?;
        self.read()
    }

    /// Counts `bytes` of memory.
    #[inline]
    pub(super) fn build(&mut self, bytes: usize) -> Result<(), Error> {
        self.built += bytes;
        let limit = limits::memory(self.reader.input.len());
        if self.built > limit {
            let message = format!("the values would take more than {} MiB", limit >> 20);
            return Err(Error::of(ErrorKind::Limit, message));
        }
        Ok(())
    }

    /// Reads a list into a vector.
    pub(crate) fn elements<T: Decode>(&mut self) -> Result<Vec<T>, Error> {
        self.enter(|decoder, token| {
            let mut items = Vec::new();
            if let Token::List { len: Some(len), .. } = token {
                // The length is only the peer's word.
                items.reserve_exact((len as usize).min(4096 / size_of::<T>().max(1)));
            }
            decoder.each_element(token, |decoder| {
                decoder.read_kept().map(|item| items.push(item))
            })?;
            Ok(items)
        })
    }

    pub(super) fn each_element(
        &mut self,
        token: Token<'a>,
        mut element: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Token::List { len, .. } = token else {
            return Err(token.mismatch("a list"));
        };
        let mut index = 0;
        while self.has_more(len.map(|len| len as usize), index) {
            self.one(&mut element)
                .map_err(|error| error.at_index(index))?;
            index += 1;
        }
        Ok(())
    }

    /// Lets `read` take one value, and skips the value if it does not.
    #[inline]
    pub(super) fn one(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let before = self.reader.at;
        read(self)?;
        if self.reader.at == before {
            self.skip()
        } else {
            Ok(())
        }
    }

    pub(crate) fn bytes(&self, chunks: Chunks<'a>) -> Bytes {
        match (chunks.bytes(), self.shared) {
            (Cow::Borrowed(bytes), Some(input)) => input.slice_ref(bytes),
            (bytes, _) => bytes.into_owned().into(),
        }
    }

    /// The next token, which stays unread.
    pub(crate) fn peek(&mut self) -> Result<Token<'a>, Error> {
        self.reader.visit(self.reader.at, Reader::token)
    }

    /// Whether the next value is a reference to the object being read, or leads in a circle.
    pub(crate) fn is_circular(&mut self) -> Result<bool, Error> {
        let (inside, following) = (self.inside, &self.following);
        self.reader
            .visit(self.reader.at, |reader| match reader.token()? {
                Token::Reference(number) => {
                    Ok(reader.target(number)? == inside || following.contains(&reader.start))
                }
                _ => Ok(false),
            })
    }

    /// Hands `read` the first token of the next value, one level down. For a reference, that is
    /// the value that it points to, which is read again.
    pub(super) fn enter<T>(
        &mut self,
        read: impl FnOnce(&mut Self, Token<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (token, level) = self.descend()?;
        let value = read(self, token);
        self.ascend(level).and(value)
    }

    fn descend(&mut self) -> Result<(Token<'a>, Level), Error> {
        let mut token = self.reader.token()?;
        let stack = std::ptr::from_ref(&token).addr();
        if self.depth == 0 {
            self.stack = stack;
        } else if self.depth == limits::DEPTH {
            return Err(limits::too_deep());
        } else if self.stack.abs_diff(stack) > limits::STACK {
            let message = format!("values nested {} deep take over 1 MiB of stack", self.depth);
            return Err(Error::of(ErrorKind::Limit, message));
        }
        let mut level = Level {
            outer: self.inside,
            resume: None,
        };
        if let Token::Reference(number) = token {
            let (target, here) = (self.reader.target(number)?, self.reader.start);
            if self.following.iter().filter(|&&at| at == here).count() == limits::LAPS {
                let message = "the value contains itself, which only a dynamic value can";
                return Err(Error::of(ErrorKind::Cycle, message.into()));
            }
            self.following.push(here);
            level.resume = Some(std::mem::replace(&mut self.reader.at, target));
            token = self.reader.token()?;
        }
        self.inside = self.reader.start;
        self.depth += 1;
        Ok((token, level))
    }

    fn ascend(&mut self, level: Level) -> Result<(), Error> {
        self.depth -= 1;
        let start = std::mem::replace(&mut self.inside, level.outer);
        let Some(resume) = level.resume else {
            return Ok(());
        };
        self.following.pop();
        let end = std::mem::replace(&mut self.reader.at, resume);
        self.charge(end.saturating_sub(start))
    }

    /// Counts `bytes` that are read more than once.
    pub(super) fn charge(&mut self, bytes: usize) -> Result<(), Error> {
        self.copied += bytes;
        let limit = limits::expansion(self.reader.input.len());
        if self.copied > limit {
            let message = format!("shared references expand to more than {} MiB", limit >> 20);
            return Err(Error::of(ErrorKind::Limit, message));
        }
        Ok(())
    }
}

/// What to restore on leaving a value.
struct Level {
    outer: usize,
    /// Where to go on, after a reference.
    resume: Option<usize>,
}
